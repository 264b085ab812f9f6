-- The check stands first and adds no row, so that it runs even when the index has no items.
SELECT item, count, count::DOUBLE / (FROM dbmine_size) AS support, column_name AS "column", value, low, high,
    list_select((SELECT list(item ORDER BY id ASC) FROM $items), coalesce(ancestors, [])) AS ancestors
FROM (
    $check
    UNION ALL BY NAME
    FROM $items
)
ORDER BY count DESC, id ASC
