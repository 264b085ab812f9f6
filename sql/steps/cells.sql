-- A wide table as one row per cell. UNPIVOT would take several times as long on thousands of columns.
FROM (
    SELECT $keys, unnest(map_keys(cells)) AS dbmine_column, unnest(map_values(cells)) AS dbmine_value
    FROM (SELECT $keys, dbmine_value::MAP(VARCHAR, VARCHAR) AS cells FROM $rows WHERE $has_key)
)
