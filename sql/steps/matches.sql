-- A job lists positions as 16-bit offsets from a base, and they are spread out only as they stream by.
-- DuckDB takes those rows for few, and would hold them all in a join's hash table. The second part of the union has no
-- rows but a large estimate, which keeps them streaming.
SELECT $columns basket.* EXCLUDE (dbmine_position)
FROM (
    SELECT rule, base + unnest(offsets) AS position FROM dbmine_found
    UNION ALL
    (SELECT 0, range FROM range(1_000_000_000_000) LIMIT (SELECT 0))
) AS found
JOIN (SELECT COLUMNS(lambda name: lower(name) != 'dbmine_customer') FROM $baskets) AS basket ON dbmine_position = found.position
$rules
