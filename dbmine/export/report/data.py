"""The columns that the page draws, from any table of rules."""

import math
import re
from typing import Any

import duckdb

from dbmine.engine.plans.wording import Wording
from dbmine.errors import Error
from dbmine.runtime import types
from dbmine.runtime.session import Relation
from dbmine.runtime.sqltext import commas, quote

MOST_RULES = 200_000
SIDES = ("antecedent", "consequent")
_MEASURES = ("support", "confidence", "lift", "leverage", "conviction", "cpir", "coverage")


def _as_relation(rules: Any) -> Relation:
    if isinstance(rules, Relation):
        return rules
    connection = duckdb.connect()
    connection.register("rules", rules)
    return connection.table("rules")


def _number(value: float | None) -> float | str | None:
    """Short, and valid JSON."""
    if value is None or math.isnan(value):
        return None
    return str(value) if math.isinf(value) else int(value) if value == int(value) else float(f"{value:.6g}")


def _read(rules: Relation) -> tuple[int, dict[str, bool], dict[str, list[Any]]]:
    """The number of rules, whether each further column is a number, and the columns of the strongest rules."""
    kinds = dict(zip(rules.columns, rules.types, strict=True))
    if missing := [name for name in (*SIDES, "support", "confidence", "lift") if name not in kinds]:
        raise Error(
            f"A report needs a table of rules, and this one has no {missing[0]} column. It has: {commas(kinds)}."
        )
    flags = [f"{side}_negated" for side in SIDES]
    others = {
        name: bool(re.fullmatch(types.NUMBER, str(kind))) or name in _MEASURES
        for name, kind in kinds.items()
        if name not in (*SIDES, *flags)
    }
    select = [f"coalesce({side}::VARCHAR[], []) AS {side}" for side in SIDES]
    select += [f"{flag if flag in kinds else 'false'}::BOOLEAN AS {flag}" for flag in flags]
    select += [
        f"{quote(name)}::{'DOUBLE' if numeric else 'VARCHAR'} AS {quote(name)}" for name, numeric in others.items()
    ]
    typed = rules.project(commas(select)).materialize()
    typed = typed.project(commas(["*", *(f"{Wording(flags).side(side)} AS {side}_text" for side in SIDES)]))
    strongest = typed.order("support - support / lift DESC NULLS LAST, antecedent, consequent").limit(MOST_RULES)
    return len(typed), others, strongest.to_arrow_table().to_pydict()


def page_data(rules: Any) -> dict[str, Any]:
    try:
        total, others, columns = _read(_as_relation(rules))
    except duckdb.Error as error:
        raise Error(f"Cannot read these rules: {str(error).splitlines()[0]}") from None
    sides: dict[tuple[tuple[str, ...], bool, str], int] = {}
    numbered = {
        side: [
            sides.setdefault((tuple(items), bool(negated), text), len(sides))
            for items, negated, text in zip(
                columns[side], columns[f"{side}_negated"], columns[f"{side}_text"], strict=True
            )
        ]
        for side in SIDES
    }
    items: dict[str, int] = {}
    return {
        "total": total,
        **numbered,
        "sides": [
            [text, negated, [items.setdefault(item, len(items)) for item in side]] for side, negated, text in sides
        ],
        "items": list(map(str, items)),
        "columns": [
            {
                "name": name,
                "numeric": numeric,
                "values": list(map(_number, columns[name])) if numeric else columns[name],
            }
            for name, numeric in others.items()
        ],
    }
