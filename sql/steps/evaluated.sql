SELECT $per given.*, $measures
FROM (
    SELECT $parts AS dbmine_parts, part, dbmine_rule, given, baskets,
        CASE WHEN not_x THEN baskets - x ELSE x END AS antecedent_count,
        CASE WHEN not_y THEN baskets - y ELSE y END AS consequent_count,
        CASE
            WHEN not_x AND not_y THEN baskets - x - y + joint
            WHEN not_x THEN y - joint
            WHEN not_y THEN x - joint
            ELSE joint
        END AS count
    FROM dbmine_found
    JOIN (
        SELECT dbmine_rule, dbmine_antecedent_negated AS not_x, dbmine_consequent_negated AS not_y,
            struct_pack(*COLUMNS(lambda name: lower(name) NOT IN $outdated AND NOT starts_with(name, 'dbmine_'))) AS given
        FROM dbmine_rules
    ) ON dbmine_rule = rule
)
ORDER BY part ASC, dbmine_rule ASC
