-- The rules with names in place of their items. An item with no name keeps its id.
WITH dbmine_rules AS (
    SELECT row_number() OVER () AS dbmine_rule, * FROM $rules
), dbmine_names AS (
    -- A data frame turns whole numbers into floats as soon as one is missing.
    SELECT CASE WHEN typeof($item) IN ('FLOAT', 'DOUBLE') AND (SELECT typeof(first(antecedent)) LIKE '%INT%' FROM dbmine_rules)
        THEN regexp_replace($item::VARCHAR, '\.0$$', '') ELSE $item::VARCHAR END AS item,
        $name::VARCHAR AS name FROM $names
), dbmine_repeats AS (
    SELECT 'names has ' || count(*) || ' rows for the item ' || item || '. Give each item one name.' AS problem
    FROM dbmine_names WHERE item IS NOT NULL GROUP BY item HAVING count(*) > 1
), dbmine_mentions AS (
    SELECT dbmine_rule, side, unnest(items) AS item, generate_subscripts(items, 1) AS place
    FROM (
        SELECT dbmine_rule, 0 AS side, antecedent::VARCHAR[] AS items FROM dbmine_rules
        UNION ALL
        SELECT dbmine_rule, 1, consequent::VARCHAR[] FROM dbmine_rules
    )
), dbmine_named AS (
    SELECT dbmine_rule,
        list(coalesce(name, item) ORDER BY place ASC) FILTER (side = 0) AS dbmine_antecedent,
        list(coalesce(name, item) ORDER BY place ASC) FILTER (side = 1) AS dbmine_consequent
    FROM dbmine_mentions LEFT JOIN dbmine_names USING (item)
    GROUP BY dbmine_rule
)
SELECT * REPLACE (dbmine_antecedent AS antecedent, dbmine_consequent AS consequent)
FROM dbmine_rules LEFT JOIN dbmine_named USING (dbmine_rule)
WHERE (SELECT len(dbmine_found) = 0 FROM ($check))
ORDER BY dbmine_rule ASC
