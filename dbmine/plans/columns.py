"""The columns of each miner's result."""

from dbmine.sqltext import template

COUNTS = ("count", "antecedent_count", "consequent_count", "baskets")
MEASURES = ("support", "confidence", "lift", "coverage", "leverage", "conviction", "cpir")

_NEGATIVE = {
    "antecedent_negated": "form & 2 > 0",
    "consequent_negated": "form & 1 > 0",
    "joint_count": """CASE form
        WHEN 0 THEN count
        WHEN 1 THEN antecedent_count - count
        WHEN 2 THEN consequent_count - count
        ELSE baskets - antecedent_count - consequent_count + count
    END""",
    "expected_count": """(
        CASE WHEN form & 2 > 0 THEN baskets - antecedent_count ELSE antecedent_count END
        * CASE WHEN form & 1 > 0 THEN baskets - consequent_count ELSE consequent_count END
    )::DOUBLE / baskets""",
}

EXTRAS: dict[str, dict[str, str]] = {
    "rules": {},
    "negative": _NEGATIVE,
    "context": _NEGATIVE
    | {
        "adjusted_support": "least(weight / baskets, 1)",
        "context_effect": "['unchanged', 'added', 'dropped'][effect + 1]",
        "normal_count": "normal_count",
        "normal_confidence": "normal_count::DOUBLE / nullif(normal_antecedent_count, 0)",
        "normal_lift": "(normal_count * normal_baskets)::DOUBLE"
        " / nullif(normal_antecedent_count * normal_consequent_count, 0)",
    },
    "pareto": {name: name for name in ("comprehensibility", "interestingness", "point", "exact")},
}

RULE_COLUMNS = (*COUNTS, *MEASURES, *(name for extras in EXTRAS.values() for name in extras))
STAGE_COLUMNS = ("step", "stage", "positive", "negative", "rules", "mean_confidence")


def measures(may_be_zero: bool) -> str:
    """Mined rules occur, so only given ones need their divisors guarded."""
    return template("steps/measures", **{name: f"nullif({name}, 0)" if may_be_zero else name for name in COUNTS[1:]})


def _decoded(name: str) -> str:
    return f"list_select(dbmine_names, {name}) AS {name}"


def result_columns(miner: str) -> tuple[tuple[str, ...], list[str]]:
    """The names, and the select list that makes them from the UDF's fields."""
    if miner == "stages":
        return STAGE_COLUMNS, list(STAGE_COLUMNS)
    if miner == "itemsets":
        names = ("items", "count", "baskets", "support")
        return names, [_decoded("items"), "count", "baskets", "count::DOUBLE / baskets AS support"]
    extras = [f"{sql} AS {name}" for name, sql in EXTRAS[miner].items()]
    sides = ("antecedent", "consequent")
    return (*sides, *COUNTS, *MEASURES, *EXTRAS[miner]), [*map(_decoded, sides), measures(False), *extras]
