"""MINE STAGES: how many context rules survive each test."""

from dbmine.miners.declaration import Miner
from dbmine.miners.options import AUTO

MINER = Miner(
    keyword="STAGES",
    run="dbmine.miners.search.context:mine_stages",
    fields={"step": "INTEGER", "stage": "VARCHAR", "positive": "BIGINT", "negative": "BIGINT", "total": "DOUBLE"},
    select="""step::INTEGER AS step, stage, positive, negative, positive + negative AS rules,
        total / nullif(positive + negative, 0) AS mean_confidence""",
    options=("rules", "negation", "adjustment"),
    overrides={"max_length": 4, "max_consequent": 1, "significance": AUTO},
    clauses=("GIVEN", "CONTEXT"),
)
