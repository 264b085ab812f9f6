"""MINE DIFFERENCES: associations that are stronger or weaker in one group than in the rest."""

from dbmine.miners.declaration import ITEMS, Miner

_MEASURED = ("expected_count", "others_count", "others_expected", "signed_evidence")

MINER = Miner(
    keyword="DIFFERENCES",
    run="dbmine.miners.search.differences:mine_differences",
    fields={"antecedent": ITEMS, "consequent": ITEMS, "count": "INTEGER"} | dict.fromkeys(_MEASURED, "DOUBLE"),
    derived="count / expected_count AS adjusted_lift, others_count / others_expected AS others_adjusted_lift",
    select="""$rule_text AS rule, antecedent, consequent, count, adjusted_lift,
        others_count::BIGINT AS others_count, others_adjusted_lift,
        abs(signed_evidence) AS evidence""",
    options=("rules", "top_k", "findings"),
    overrides={"top_k": 20, "max_per_item": 3, "max_length": 2, "max_consequent": 1, "significance": 0.05},
    clauses=("GIVEN",),
    needs_support=False,
    always_weighs=True,
    compares_groups=True,
)
