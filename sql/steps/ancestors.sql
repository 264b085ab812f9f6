WITH dbmine_numbered AS ($items)
FROM dbmine_numbered
LEFT JOIN (
    SELECT lineage.item, list(above.id ORDER BY above.id ASC) AS ancestors
    FROM dbmine_lineage AS lineage JOIN dbmine_numbered AS above ON above.item = lineage.ancestor
    GROUP BY lineage.item
) USING (item)
