"""MINE FINDINGS: a page of distinct, real associations."""

from dbmine.miners.declaration import RANGE_FIELDS, RULE_FIELDS, Miner

MINER = Miner(
    keyword="FINDINGS",
    run="dbmine.miners.search.findings:mine_findings",
    fields=RULE_FIELDS
    | RANGE_FIELDS
    | {"expected_count": "DOUBLE", "signed_evidence": "DOUBLE", "customers": "BIGINT"},
    derived="CASE WHEN signed_evidence > 0 THEN 'together' ELSE 'apart' END AS direction",
    select="""$rule_text AS rule, direction,
        antecedent, consequent, $measures,
        expected_count, count / nullif(expected_count, 0) AS adjusted_lift,
        abs(signed_evidence) AS evidence, customers""",
    options=("rules", "top_k", "pruning", "findings"),
    overrides={"top_k": 20, "max_per_item": 3, "max_length": 3, "max_consequent": 1, "significance": 0.05},
    clauses=("GIVEN",),
    needs_support=False,
    always_weighs=True,
)
