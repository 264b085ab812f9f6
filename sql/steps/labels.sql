-- The item of each distinct value in a wide table. The UDF sees all of a column's values at once, to cut its bins.
SELECT unnest(dbmine_label_values($token, 'label_values', {'how': $how, 'types': dbmine_types}, {'cells': {'cell': cells}}), max_depth := 2)
FROM (SELECT typeof(first(COLUMNS(*))) FROM (SELECT unnest(dbmine_value) FROM $rows LIMIT 0)) AS dbmine_types, (
    SELECT list({
        'column': dbmine_column, 'text': dbmine_value, 'count': count, 'number': number,
        'moment': CASE WHEN dbmine_value LIKE '%-__-__%' THEN epoch(TRY_CAST(dbmine_value AS TIMESTAMP)) ELSE number END
    }) AS cells
    FROM (SELECT *, TRY_CAST(dbmine_value AS DOUBLE) AS number FROM ($values))
)
