-- The item of each distinct value in a wide table. The UDF sees all of a column's values at once, to cut its bins.
SELECT unnest(dbmine_label_values($token, $how, cells), max_depth := 2)
FROM (
    SELECT list({
        'column': dbmine_column, 'type': type, 'text': dbmine_value, 'count': count,
        'number': CASE
            WHEN type NOT SIMILAR TO 'DATE|TIMESTAMP[\w ]*' THEN TRY_CAST(dbmine_value AS DOUBLE)
            WHEN dbmine_value LIKE '%infinity' THEN TRY_CAST(dbmine_value AS DOUBLE)
            ELSE epoch(TRY_CAST(dbmine_value AS TIMESTAMP))
        END
    }) AS cells
    FROM ($values)
    JOIN (
        UNPIVOT (SELECT typeof(first(COLUMNS(*))) FROM (SELECT dbmine_value.* FROM $rows LIMIT 0))
        ON COLUMNS(*) INTO NAME dbmine_column VALUE type
    ) USING (dbmine_column)
)
