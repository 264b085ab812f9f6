"""MINE RULES: exact positive rules."""

from dbmine.miners.declaration import RULE_FIELDS, Miner
from dbmine.miners.options import AUTO

MINER = Miner(
    keyword="RULES",
    run="dbmine.miners.search.rules:mine_rules",
    fields=RULE_FIELDS,
    select="antecedent, consequent, $measures",
    options=("rules", "ranking", "pruning"),
    clauses=("GIVEN",),
    overrides={"max_consequent": 1, "significance": AUTO},
    pools=True,
)
