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


class Constraints:
    """The items that each name in the options stands for: itself, a wide table's column, or a range's bins."""

    def __init__(self, options: Options, items: Sequence[Any], columns: Sequence[str | None]) -> None:
        self._items, self.size = items, len(items)
        self._by_item = {item if isinstance(item, str) else _spelling(item): place for place, item in enumerate(items)}
        for place, item in enumerate(items if items and isinstance(items[0], Decimal) else ()):
            # JSON writes a FLOAT with a DOUBLE's digits.
            if abs(item) < 1e38 and float(single := np.float32(item)) == float(item):
                self._by_item.setdefault(_spelling(Decimal(str(single))), place)
        self._by_column: dict[str, list[int]] = {}
        for place, column in enumerate(columns):
            if column is not None:
                self._by_column.setdefault(column.lower(), []).append(place)
        given = {option: getattr(options, option) for option in CONSTRAINTS}
        self.named = {
            option: {text: self._places(text) for text in map(_spelling, names)}
            for option, names in given.items()
            if names is not None
        }

    def _places(self, text: str) -> list[int]:
        if text in self._by_item:
            return [self._by_item[text]]
        if self._by_column and re.fullmatch(RANGE_PATTERN, text):
            return Intervals(self._items).exactly_within(text)
        return self._by_column.get(text.lower(), [])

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
        shown = ", ".join(map(repr, names[:MOST_SHOWN])) + f" and {len(names) - MOST_SHOWN:,} more" * (
            len(names) > MOST_SHOWN
        )
        is_unknown = not self._places(names[0])
        hint = nearest(names[0], [*self._by_item, *self._by_column], close=True) if is_unknown else ""
        return f"{option} names {shown}, which no basket holds.{hint}"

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
