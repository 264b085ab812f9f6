"""MINE PARETO RULES (IUARMMEA)."""

from dbmine.miners.declaration import RANGE_FIELDS, RULE_FIELDS, Miner

MINER = Miner(
    keyword="PARETO RULES",
    run="dbmine.miners.search.pareto:mine_pareto",
    fields=RULE_FIELDS
    | RANGE_FIELDS
    | {"clarity": "DOUBLE", "interest": "DOUBLE", "point": "BIGINT", "exact": "BOOLEAN"},
    select="antecedent, consequent, $measures, clarity AS comprehensibility, interest AS interestingness, point, exact",
    options=("rules", "pruning", "pareto"),
    overrides={"max_length": 5, "significance": 0.05},
    clauses=("GIVEN",),
    needs_support=False,
)
