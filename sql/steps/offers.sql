-- What the rules suggest for a cart of each single item. The query around this one checks the index.
WITH dbmine_singles AS (SELECT id AS basket, [item] AS items FROM dbmine_wanted)
SELECT given.basket AS id, coalesce(known.id, 0) AS partner,
    CASE WHEN known.id IS NULL AND regexp_full_match(given.item::VARCHAR, $pattern) THEN given.item::VARCHAR END AS range
FROM recommend($rules, 'dbmine_singles', k := $k, rank_by := $rank_by, per := $per, "index" := $index, snapshot := true) AS given
LEFT JOIN dbmine_wanted AS known ON known.item = $given_as_known
