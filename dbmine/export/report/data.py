"""The columns that the page draws, from any table of rules."""

import math
import re
from typing import Any

import duckdb

from dbmine.engine.plans.given import counted_columns
from dbmine.engine.plans.wording import Wording
from dbmine.errors import Error
from dbmine.runtime import types
from dbmine.runtime.origins import origin_of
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


def _number(value: float | None, is_measure: bool) -> float | str | None:
    """Valid JSON. Measures are shortened, and the user's own columns are not."""
    if value is None or math.isnan(value):
        return None
    if math.isinf(value):
        return str(value)
    return int(value) if value == int(value) else float(f"{value:.9g}") if is_measure else value


def _groups(names: list[str]) -> list[str]:
    """PER columns stand before the rule."""
    return [
        name for name in names[: names.index("antecedent")] if name not in ("rule", "direction", *counted_columns())
    ]


def _read(rules: Relation) -> tuple[int, dict[str, bool], dict[str, list[Any]]]:
    """The number of rules, whether each further column is a number, and the columns of the strongest rules."""
    kinds = dict(zip(rules.columns, rules.types, strict=True))
    if missing := [name for name in (*SIDES, "support", "confidence", "lift") if name not in kinds]:
        raise Error(
            f"A report needs a table of rules, and this one has no {missing[0]} column. It has: {commas(kinds)}."
        )
    flags, groups = [f"{side}_negated" for side in SIDES], _groups(rules.columns)
    others = {
        name: (bool(re.fullmatch(types.NUMBER, str(kind))) and name not in groups) or name in _MEASURES
        for name, kind in kinds.items()
        if name not in (*SIDES, *flags, "rule")
    }
    select = [f"coalesce({side}::VARCHAR[], []) AS {side}" for side in SIDES]
    select += [f"{flag if flag in kinds else 'false'}::BOOLEAN AS {flag}" for flag in flags]
    select += [
        f"{quote(name)}::{'DOUBLE' if numeric else 'VARCHAR'} AS {quote(name)}" for name, numeric in others.items()
    ]
    typed = rules.project(commas(select)).materialize()
    strength = "evidence" if others.get("evidence") else "support - support / lift"
    strongest = typed.order(f"{strength} DESC NULLS LAST, antecedent, consequent").limit(MOST_RULES)
    wording = Wording([*flags, *(name for name, numeric in others.items() if numeric or name == "direction")])
    words = [f"{wording.sentence} AS dbmine_sentence", *(f"{wording.side(side)} AS dbmine_{side}" for side in SIDES)]
    return len(typed), others, strongest.project(commas(["*", *words])).to_arrow_table().to_pydict()


def page_data(rules: Any) -> dict[str, Any]:
    try:
        total, others, columns = _read(relation := _as_relation(rules))
    except duckdb.Error as error:
        raise Error(f"Cannot read these rules: {str(error).splitlines()[0]}") from None
    sides: dict[tuple[tuple[str, ...], bool, str], int] = {}
    numbered = {
        side: [
            sides.setdefault((tuple(items), bool(negated), text), len(sides))
            for items, negated, text in zip(
                columns[side], columns[f"{side}_negated"], columns[f"dbmine_{side}"], strict=True
            )
        ]
        for side in SIDES
    }
    items: dict[str, int] = {}
    return {
        "total": total,
        "origin": origin_of(rules)._asdict(),
        "strength": "evidence" if others.get("evidence") else "leverage",
        "groups": [name for name in _groups(relation.columns) if name in others],
        "sentences": columns["dbmine_sentence"],
        **numbered,
        "sides": [
            [text, negated, [items.setdefault(item, len(items)) for item in side]] for side, negated, text in sides
        ],
        "items": list(map(str, items)),
        "columns": [
            {
                "name": name,
                "numeric": numeric,
                "values": [_number(value, name in _MEASURES) for value in columns[name]] if numeric else columns[name],
            }
            for name, numeric in others.items()
        ],
    }
