"""Matches the antecedent, consequent and exclude options to items."""

import json
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from dbmine.errors import Error, nearest
from dbmine.kernels.compiler import Array
from dbmine.kernels.tidsets import ANTECEDENT, CONSEQUENT
from dbmine.miners.intervals import RANGE_PATTERN, Intervals
from dbmine.miners.options import CONSTRAINTS, Options

SIDES = CONSTRAINTS[:2]
MOST_SHOWN = 5


def _spelling(item: Any) -> str:
    """One text for an item, whether it is given as a number, a date or a string."""
    if isinstance(item, float | Decimal) and (number := Decimal(str(item))).is_finite():
        digits = format(number + 0 if number == 0 else number, "f")
        return digits.rstrip("0").removesuffix(".") if "." in digits else digits
    if isinstance(item, list | dict):
        return repr([_spelling(part) for part in (item.values() if isinstance(item, dict) else item)])
    return json.dumps(item) if isinstance(item, bool | None) else str(item)


class ItemNames:
    """The items that a name stands for: itself, a wide table's column, or a range's bins."""

    def __init__(self, items: Sequence[Any], columns: Sequence[str | None] = ()) -> None:
        self.items = items
        self._by_item = {item if isinstance(item, str) else _spelling(item): place for place, item in enumerate(items)}
        for place, item in enumerate(items if items and isinstance(items[0], Decimal) else ()):
            # JSON writes a FLOAT with a DOUBLE's digits.
            if abs(item) < 1e38 and float(single := np.float32(item)) == float(item):
                self._by_item.setdefault(_spelling(Decimal(str(single))), place)
        self._by_column: dict[str, list[int]] = {}
        for place, column in enumerate(columns):
            if column is not None:
                self._by_column.setdefault(column.lower(), []).append(place)

    def places(self, text: str) -> list[int]:
        if text in self._by_item:
            return [self._by_item[text]]
        if self._by_column and re.fullmatch(RANGE_PATTERN, text):
            return Intervals(self.items).exactly_within(text)
        return self._by_column.get(text.lower(), [])

    def hint(self, text: str) -> str:
        return "" if self.places(text) else nearest(text, [*self._by_item, *self._by_column], close=True)


class Constraints:
    """The items that each of a question's constraints names."""

    def __init__(self, options: Options, known: ItemNames) -> None:
        self._known, self.size = known, len(known.items)
        given = {option: getattr(options, option) for option in CONSTRAINTS}
        self.named = {
            option: {text: known.places(text) for text in map(_spelling, names)}
            for option, names in given.items()
            if names is not None
        }

    def chosen(self, option: str) -> Array:
        flags = np.zeros(self.size, bool)
        flags[[place for places in self.named.get(option, {}).values() for place in places]] = True
        return flags

    @property
    def roles(self) -> Array:
        """The sides that each item may stand on."""
        roles = np.full(self.size, ANTECEDENT | CONSEQUENT, np.uint8)
        for option, other_side in zip(SIDES, (CONSEQUENT, ANTECEDENT), strict=True):
            if option in self.named:
                roles[~self.chosen(option)] &= other_side
        roles[self.chosen("exclude")] = 0
        return roles

    def _absent(self, option: str, names: list[str]) -> str:
        shown = ", ".join(map(repr, names[:MOST_SHOWN]))
        if len(names) > MOST_SHOWN:
            shown += f" and {len(names) - MOST_SHOWN:,} more"
        return f"{option} names {shown}, which no basket holds.{self._known.hint(names[0])}"

    def check_sides(self) -> None:
        for option in SIDES:
            if self.size and self.named.get(option) and not self.chosen(option).any():
                raise Error(self._absent(option, list(self.named[option])))

    def empty_side(self, present: Array) -> str | None:
        return next((side for side in SIDES if side in self.named and not (self.chosen(side) & present).any()), None)

    def notices(self, present: Array) -> list[str]:
        """What was passed over, given the items that the chosen baskets hold."""
        absent = {
            option: [name for name, places in names.items() if not present[places].any()]
            for option, names in self.named.items()
        }
        return [self._absent(option, names) for option, names in absent.items() if names]
