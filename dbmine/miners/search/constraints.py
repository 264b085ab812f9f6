"""Matches the antecedent, consequent and exclude options to items."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from dbmine.errors import Error, nearest
from dbmine.kernels.compiler import Array
from dbmine.kernels.tidsets import ANTECEDENT, CONSEQUENT
from dbmine.miners.options import Options


def _spelling(item: Any) -> str:
    """One text for an item, whether it is given as a number, a date or a string."""
    item = int(item) if isinstance(item, float) and item.is_integer() else item
    return json.dumps(item) if isinstance(item, bool | list | dict | None) else str(item)


def item_roles(options: Options, items: Sequence[Any], columns: Sequence[str | None]) -> Array:
    """The sides that each item may stand on. A wide table's column stands for all of its items."""
    by_item = {_spelling(item): [place] for place, item in enumerate(items)}
    for place, item in enumerate(items):
        # JSON writes a FLOAT with a DOUBLE's digits.
        if isinstance(item, float) and abs(item) < 1e38 and float(np.float32(item)) == item:
            by_item.setdefault(str(np.float32(item)), [place])
    by_column: dict[str, list[int]] = {}
    for place, column in enumerate(columns):
        if column is not None:
            by_column.setdefault(column.lower(), []).append(place)

    def listed(option: str) -> Array:
        chosen = np.zeros(len(items), bool)
        for item in getattr(options, option):
            text = _spelling(item)
            places = by_item.get(text) or by_column.get(text.lower())
            if places is None and items:
                known = [*by_item, *filter(None, set(columns))]
                raise Error(f"{option} names {item!r}, which is not an item.{nearest(text, known)}")
            chosen[places or []] = True
        return chosen

    roles = np.full(len(items), ANTECEDENT | CONSEQUENT, np.uint8)
    for option, other_side in (("antecedent", CONSEQUENT), ("consequent", ANTECEDENT)):
        if getattr(options, option) is not None:
            roles[~listed(option)] &= other_side
    if options.exclude is not None:
        roles[listed("exclude")] = 0
    return roles
