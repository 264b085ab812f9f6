-- A constraint may name any item, however rare.
(
    SELECT {'id': list(id), 'item': to_json(list(item)), 'column': list(column_name)}
    FROM $items, dbmine_options
    WHERE coalesce(options ->> 'antecedent', options ->> 'consequent', options ->> 'exclude') IS NOT NULL
)
