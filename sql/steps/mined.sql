-- One call mines everything. It returns item numbers, which `dbmine_names` turns back into the source's values.
SELECT dbmine_names, dbmine_parts, unnest($udf(token, miner, options, threads, state, items, labels, holders, selection), max_depth := 2)
FROM (
    SELECT
        token, $miner AS miner, options, current_setting('threads') AS threads, $state AS state,
        $holders AS holders, $selection AS selection, $parts AS dbmine_parts, items, dbmine_names,
        (
            -- Constraints may name any item, however rare.
            SELECT {'id': list(id), 'item': to_json(list(item)), 'column': list(column_name)}
            FROM $items
            WHERE (
                SELECT coalesce(options ->> 'antecedent', options ->> 'consequent', options ->> 'exclude') IS NOT NULL
                FROM dbmine_options
            )
        ) AS labels
    FROM dbmine_token, dbmine_options, (
        SELECT {'id': list(id), 'column': list(column_name), 'ancestors': list(ancestors)} AS items,
            list(item ORDER BY id) AS dbmine_names
        FROM dbmine_wanted
    )
)
