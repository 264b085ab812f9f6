-- One call mines everything. It returns item numbers, which dbmine_names turns back into the source's values.
-- DuckDB's time to order a cross join doubles with each table, so the inputs are joined a few at a time.
SELECT dbmine_names, dbmine_parts,
    $udf($token, $miner, options, current_setting('threads'), state, items, labels, holders, selection) AS dbmine_found
FROM $state, $holders, (
    SELECT options, items, dbmine_names, $labels AS labels, $selection AS selection, $parts AS dbmine_parts
    FROM dbmine_options, (
        SELECT {'id': list(id), 'column': list(column_name), 'ancestors': list(ancestors)} AS items,
            list(item ORDER BY id ASC) AS dbmine_names
        FROM dbmine_wanted
    )
)
