-- A wide table as one row per cell that is not NULL.
FROM (
    UNPIVOT (
        SELECT $keys, COLUMNS(* EXCLUDE ($keys))::VARCHAR
        FROM (SELECT $keys, dbmine_value.* FROM $rows WHERE $has_key)
    ) ON COLUMNS(* EXCLUDE ($keys)) INTO NAME dbmine_column VALUE dbmine_value
)
