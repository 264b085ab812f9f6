WITH dbmine_rules AS (
    SELECT row_number() OVER (
        ORDER BY $rank_by DESC NULLS LAST, dbmine_count DESC NULLS LAST,
            len(antecedent) + len(consequent) ASC, antecedent ASC, consequent ASC
    ) - 1 AS dbmine_rule, COLUMNS(lambda name: NOT starts_with(name, 'dbmine_'))
    FROM (SELECT *, $count AS dbmine_count, $negations FROM $rules)
    WHERE NOT (dbmine_antecedent_negated OR dbmine_consequent_negated) AND list_count(antecedent) = len(antecedent)
), dbmine_carts AS (
    SELECT row_number() OVER () - 1 AS dbmine_cart, basket, items FROM $carts
), dbmine_mentions AS (
    $mentions
), dbmine_names AS (
    SELECT (row_number() OVER (ORDER BY item ASC))::INTEGER - 1 AS id, item
    FROM (SELECT DISTINCT item FROM dbmine_mentions WHERE item IS NOT NULL)
), dbmine_contents AS (
    SELECT dbmine_cart::INTEGER AS cart, id
    FROM (SELECT dbmine_cart, unnest(items) AS item FROM dbmine_carts) AS given
    JOIN dbmine_names AS known ON known.item = $given_as_known
), dbmine_picks AS (
    $picks
)
SELECT cart.basket, pick.place AS rank, named.item, rule.* EXCLUDE (dbmine_rule)
FROM dbmine_picks AS pick
JOIN dbmine_carts AS cart ON dbmine_cart = pick.cart
JOIN dbmine_names AS named ON named.id = pick.id
JOIN dbmine_rules AS rule ON dbmine_rule = pick.rule
ORDER BY pick.cart ASC, pick.place ASC
