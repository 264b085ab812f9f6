-- The items' labels, if the options hold a constraint.
(
    SELECT $labels
    FROM $items, dbmine_options
    WHERE coalesce(options ->> 'antecedent', options ->> 'consequent', options ->> 'exclude') IS NOT NULL
)
