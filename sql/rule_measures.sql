-- Every measure is a line over the rule's 2x2 table: k baskets with both sides, a and b with each, n in all.
$create rule_measures(dbmine_rule, confidence_weight := 0.5) AS list_transform(
    [{
        'k': dbmine_rule.count::HUGEINT, 'a': dbmine_rule.antecedent_count::HUGEINT,
        'b': dbmine_rule.consequent_count::HUGEINT, 'n': dbmine_rule.baskets::HUGEINT,
        'neither': dbmine_rule.baskets::HUGEINT - dbmine_rule.antecedent_count - dbmine_rule.consequent_count
            + dbmine_rule.count,
        'excess': dbmine_rule.count::HUGEINT * dbmine_rule.baskets
            - dbmine_rule.antecedent_count::HUGEINT * dbmine_rule.consequent_count,
        'x': len(dbmine_rule.antecedent), 'y': len(dbmine_rule.consequent), 'w': confidence_weight::DOUBLE,
        'p': dbmine_p_value(
            dbmine_rule.count::BIGINT, dbmine_rule.antecedent_count::BIGINT,
            dbmine_rule.consequent_count::BIGINT, dbmine_rule.baskets::BIGINT
        )
    }],
    lambda t: {
        'jaccard': t.k::DOUBLE / nullif(t.a + t.b - t.k, 0),
        'cosine': t.k / nullif(sqrt(t.a * t.b), 0),
        'kulczynski': (t.k * (t.a + t.b))::DOUBLE / nullif(2 * t.a * t.b, 0),
        'imbalance': abs(t.a - t.b)::DOUBLE / nullif(t.a + t.b - t.k, 0),
        'phi': t.excess / nullif(sqrt((t.a * (t.n - t.a))::DOUBLE * (t.b * (t.n - t.b))), 0),
        'kappa': 2 * t.excess::DOUBLE / nullif(t.a * (t.n - t.b) + t.b * (t.n - t.a), 0),
        'odds_ratio': CASE
            WHEN (t.a - t.k) * (t.b - t.k) > 0 THEN (t.k * t.neither)::DOUBLE / ((t.a - t.k) * (t.b - t.k))
            WHEN t.k * t.neither > 0 THEN 'infinity'::DOUBLE
        END,
        'yule_q': t.excess::DOUBLE / nullif(t.k * t.neither + (t.a - t.k) * (t.b - t.k), 0),
        'zhang': t.excess::DOUBLE / nullif(greatest(t.k * (t.n - t.a), t.a * (t.b - t.k)), 0),
        'chi_squared': t.n * pow(t.excess, 2) / nullif((t.a * (t.n - t.a))::DOUBLE * (t.b * (t.n - t.b)), 0),
        'p_value': t.p,
        'comprehensibility': ln(1 + t.y) / nullif(ln(1 + t.x + t.y), 0),
        'interestingness': (t.w * (t.k * t.n) + (1 - t.w) * (t.a * (t.n - t.k))) / nullif(t.a * t.n, 0)
    }
)[1];
