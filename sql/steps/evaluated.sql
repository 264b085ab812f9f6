SELECT $columns
FROM (
    SELECT $parts AS dbmine_parts, part, dbmine_rule, dbmine_given, n AS baskets,
        CASE WHEN not_x THEN n - x ELSE x END AS antecedent_count,
        CASE WHEN not_y THEN n - y ELSE y END AS consequent_count,
        CASE
            WHEN not_x AND not_y THEN n - x - y + joint
            WHEN not_x THEN y - joint
            WHEN not_y THEN x - joint
            ELSE joint
        END AS count
    FROM (
        SELECT found.part, dbmine_rule, dbmine_given, dbmine_antecedent_negated AS not_x, dbmine_consequent_negated AS not_y,
            coalesce(found.baskets, 0) AS n, coalesce(found.x, 0) AS x, coalesce(found.y, 0) AS y, coalesce(found.joint, 0) AS joint
        FROM dbmine_rules AS dbmine_given $join dbmine_found AS found ON dbmine_rule = found.rule
    )
)
ORDER BY $order
