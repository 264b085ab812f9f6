-- The measures of a rule, from its four counts. Each is one division of exact integers, as in the kernels'
-- threshold tests. DuckDB computes only those that a query selects.
count, antecedent_count, consequent_count, baskets,
count::DOUBLE / $baskets AS support,
count::DOUBLE / $antecedent_count AS confidence,
(count * baskets)::DOUBLE / ($antecedent_count * $consequent_count) AS lift,
count::DOUBLE / $consequent_count AS coverage,
(count * baskets - antecedent_count * consequent_count)::DOUBLE / (baskets * $baskets) AS leverage,
CASE
    WHEN count < antecedent_count
    THEN ((baskets - consequent_count) * antecedent_count)::DOUBLE / (baskets * (antecedent_count - count))
    WHEN consequent_count < baskets AND antecedent_count > 0 THEN 'infinity'::DOUBLE
END AS conviction,
(count * baskets - antecedent_count * consequent_count)::DOUBLE / nullif(antecedent_count * CASE
    WHEN count * baskets >= antecedent_count * consequent_count THEN baskets - consequent_count
    ELSE consequent_count
END, 0) AS cpir
