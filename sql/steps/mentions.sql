-- Each item that a rule mentions: side 0 is the antecedent. Its id is 0 if the index lacks it, as it does NULL.
-- It may then be a range of a wide table's bins.
SELECT rule, side, coalesce(id, 0) AS id,
    CASE WHEN id IS NULL AND regexp_full_match(given.item::VARCHAR, $pattern) THEN given.item::VARCHAR END AS range
FROM ($mentions) AS given
LEFT JOIN $items AS known ON known.item = $given_as_known
