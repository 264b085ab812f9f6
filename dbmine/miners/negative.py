"""MINE NEGATIVE RULES (PNARM)."""

from dbmine.errors import Error
from dbmine.miners.declaration import RULE_FIELDS, Miner
from dbmine.miners.options import FORMS, Options


def _check(options: Options) -> None:
    if not options.forms:
        raise Error(f"forms is empty. List one or more of {', '.join(map(repr, FORMS[1:]))}.")


MINER = Miner(
    keyword="NEGATIVE RULES",
    run="dbmine.miners.search.signed:mine_negative",
    fields=RULE_FIELDS | {"form": "INTEGER"},
    select="antecedent, consequent, $measures, $negation",
    options=("rules", "ranking", "pruning", "negation"),
    clauses=("GIVEN",),
    overrides={"max_length": 4, "max_consequent": 1, "significance": 0.05},
    check=_check,
)
