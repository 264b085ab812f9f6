-- A job lists positions as 16-bit offsets from a base, and they are spread out only as they stream by.
SELECT $columns basket.* EXCLUDE (dbmine_position)
FROM (
    SELECT rule, base + unnest(offsets) AS position FROM dbmine_found
    $streamed
) AS found
JOIN (SELECT COLUMNS(lambda name: lower(name) != 'dbmine_customer') FROM $baskets) AS basket ON dbmine_position = found.position
$rules
