"""MINE CONTEXT RULES (CARM)."""

from dbmine.miners.declaration import RULE_FIELDS, Miner
from dbmine.miners.options import AUTO

_NORMAL = ("normal_count", "normal_antecedent_count", "normal_consequent_count", "normal_baskets")

MINER = Miner(
    keyword="CONTEXT RULES",
    run="dbmine.miners.search.signed:mine_context",
    fields=RULE_FIELDS | dict.fromkeys(("form", "effect", *_NORMAL), "INTEGER") | {"weight": "DOUBLE"},
    select="""antecedent, consequent, $measures, $negation,
        least(weight / baskets, 1) AS adjusted_support,
        ['unchanged', 'added', 'dropped'][effect + 1] AS context_effect,
        normal_count,
        normal_count::DOUBLE / nullif(normal_antecedent_count, 0) AS normal_confidence,
        (normal_count * normal_baskets)::DOUBLE
            / nullif(normal_antecedent_count * normal_consequent_count, 0) AS normal_lift""",
    options=("rules", "ranking", "pruning", "negation", "context"),
    overrides={"max_length": 4, "max_consequent": 1, "significance": AUTO},
    clauses=("CONTEXT",),
)
