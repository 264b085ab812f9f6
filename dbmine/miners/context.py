"""MINE CONTEXT RULES (CARM)."""

from dbmine.miners.declaration import RULE_FIELDS, Miner
from dbmine.miners.options import AUTO

_NORMAL = ("normal_count", "normal_antecedent_count", "normal_consequent_count", "normal_baskets")

MINER = Miner(
    keyword="CONTEXT RULES",
    run="dbmine.miners.search.context:mine_context",
    fields=RULE_FIELDS
    | dict.fromkeys(("form", "effect", *_NORMAL), "INTEGER")
    | {"adjusted_support": "DOUBLE", "failed_test": "VARCHAR"},
    select="""antecedent, consequent, $measures, $negation,
        adjusted_support,
        ['unchanged', 'added', 'dropped'][effect + 1] AS context_effect,
        normal_count,
        normal_count::DOUBLE / nullif(normal_antecedent_count, 0) AS normal_confidence,
        (normal_count * normal_baskets)::DOUBLE
            / nullif(normal_antecedent_count * normal_consequent_count, 0) AS normal_lift,
        failed_test""",
    options=("rules", "ranking", "pruning", "negation", "context"),
    overrides={"max_length": 4, "max_consequent": 1, "significance": AUTO},
    clauses=("GIVEN", "CONTEXT"),
)
