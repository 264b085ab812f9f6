"""The columns of each miner's result."""

from dbmine.sqltext import commas, template

# The UDF, and so the fields, that each miner's rows come through.
RESULTS = {name: name for name in ("itemsets", "rules", "pareto", "stages")} | {
    "negative": "signed",
    "context": "signed",
}
LIST_COLUMNS = ("items", "antecedent", "consequent")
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


def _decoding(name: str) -> str:
    """DuckDB settles the CASE as it binds. Each branch is the faster for its types."""
    return f"""CASE
        WHEN typeof(dbmine_names) = 'VARCHAR[]' THEN list_select(dbmine_names, {name})
        ELSE list_transform({name}, lambda number: dbmine_names[number])
    END AS {name}"""


def result_names(miner: str) -> tuple[str, ...]:
    if miner in ("stages", "itemsets"):
        return STAGE_COLUMNS if miner == "stages" else ("items", "count", "baskets", "support")
    return ("antecedent", "consequent", *COUNTS, *MEASURES, *EXTRAS[miner])


def result_query(miner: str, per_columns: list[str], rows: str, decoded: bool = False) -> str:
    """The result, from `rows` of the UDF's fields. Counts cross as 32 bits, and are widened before any product."""
    names = result_names(miner)
    select = [name if decoded else _decoding(name) for name in names if name in LIST_COLUMNS]
    counts = [name for name in COUNTS if name in names]
    if miner == "stages":
        return f"SELECT {commas([*per_columns, *names])} FROM {rows}"
    if miner == "itemsets":
        select.append("count, baskets, count::DOUBLE / baskets AS support")
    else:
        select += [measures(may_be_zero=False), *(f"{sql} AS {name}" for name, sql in EXTRAS[miner].items())]
    counts += [f"normal_{name}" for name in counts] * (miner == "context")
    widened = commas(f"{name}::BIGINT AS {name}" for name in counts)
    return f"SELECT {commas([*per_columns, *select])} FROM (SELECT * REPLACE ({widened}) FROM {rows})"
