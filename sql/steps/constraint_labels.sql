-- A constraint may name any item, however rare.
(
    SELECT to_json({'id': list(id), 'item': list(item), 'column': list(column_name)})::VARCHAR
    FROM $items, dbmine_options
    WHERE coalesce(options ->> 'antecedent', options ->> 'consequent', options ->> 'exclude') IS NOT NULL
)
