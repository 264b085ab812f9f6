WITH dbmine_rules AS (
    SELECT row_number() OVER (
        ORDER BY $rank_by DESC NULLS LAST, dbmine_count DESC NULLS LAST,
            len(antecedent) + len(consequent) ASC, antecedent ASC, consequent ASC
    ) - 1 AS dbmine_rule, $group AS dbmine_group, * EXCLUDE (dbmine_count)
    FROM (SELECT *, $count AS dbmine_count FROM ($rules))
    WHERE NOT (dbmine_antecedent_negated OR dbmine_consequent_negated OR $effect = 'dropped' OR $direction = 'apart')
        AND list_count(antecedent) = len(antecedent)
), dbmine_carts AS (
    SELECT row_number() OVER () - 1 AS dbmine_cart, $group AS dbmine_group, basket, items FROM $carts
), dbmine_mentions AS (
    $mentions
), dbmine_names AS (
    SELECT (row_number() OVER (ORDER BY item ASC))::INTEGER - 1 AS id, item
    FROM (SELECT DISTINCT item FROM dbmine_mentions WHERE item IS NOT NULL)
), dbmine_groups AS (
    SELECT ((SELECT count(*) FROM dbmine_names) + row_number() OVER () - 1)::INTEGER AS id, dbmine_group
    FROM (SELECT DISTINCT dbmine_group FROM dbmine_rules WHERE $grouped)
), dbmine_wants AS (
    SELECT rule, side, id FROM dbmine_mentions JOIN dbmine_names USING (item)
    UNION ALL
    SELECT dbmine_rule::INTEGER, 0, groups.id FROM dbmine_rules JOIN dbmine_groups AS groups USING (dbmine_group)
), dbmine_held AS (
    SELECT dbmine_cart, unnest(items) AS item FROM dbmine_carts
), dbmine_contents AS (
    SELECT dbmine_cart::INTEGER AS cart, id
    FROM (FROM dbmine_held $ancestors) AS given JOIN dbmine_names AS known ON known.item = $given_as_known
    UNION ALL
    SELECT dbmine_cart::INTEGER, id FROM dbmine_carts JOIN dbmine_groups USING (dbmine_group)
), dbmine_ranges AS (
    SELECT id, item::VARCHAR AS label FROM dbmine_names WHERE regexp_full_match(item::VARCHAR, $pattern)
), dbmine_labels AS (
    SELECT dbmine_cart::INTEGER AS cart, item::VARCHAR AS label FROM dbmine_held
    WHERE item IS NOT NULL AND EXISTS (FROM dbmine_ranges)
), dbmine_picks AS (
    $picks
)
SELECT cart.basket, pick.place AS rank, named.item,
    rule.* EXCLUDE (dbmine_rule, dbmine_group, dbmine_antecedent_negated, dbmine_consequent_negated $outranked)
FROM dbmine_picks AS pick
JOIN dbmine_carts AS cart ON dbmine_cart = pick.cart
JOIN dbmine_names AS named ON named.id = pick.id
JOIN dbmine_rules AS rule ON dbmine_rule = pick.rule
ORDER BY pick.cart ASC, pick.place ASC
