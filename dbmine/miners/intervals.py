"""The labels of a wide table's items and ranges, such as age=[18, 65)."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from dbmine.errors import Error

RANGE_PATTERN = r'("(?:[^"]|"")*"|[^="]*)=[\[(].+, .+[\])]'  # For Python and for DuckDB.
_ITEM = re.compile(r'("(?:[^"]|"")*"|[^="]*)=(.*)')
_INTERVAL = re.compile(r"([\[(].+), (.+[\])])")


def item_prefix(column: str) -> str:
    """Quoting keeps column a with value b=c apart from column a=b with value c."""
    is_plain = "=" not in column and '"' not in column
    return (column if is_plain else '"' + column.replace('"', '""') + '"') + "="


def _ends(label: str) -> tuple[str, str]:
    """A bin's two ends, with their brackets. A single value is both."""
    match = _INTERVAL.fullmatch(label)
    return (match[1], match[2]) if match else (f"[{label}", f"{label}]")


def joined_label(first: str | None, last: str | None) -> str:
    """The range from one bin to another. None leaves that end open."""
    return f"{_ends(first)[0] if first else '(-inf'}, {_ends(last)[1] if last else 'inf)'}"


def _number(text: str) -> float:
    with suppress(ValueError):
        return float(text)
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


class Interval(NamedTuple):
    """Each end is a number, and a nudge of 1 or -1 towards the inside if the end is open."""

    column: str
    low: tuple[float, int]
    high: tuple[float, int]


def interval_of(label: str | None) -> Interval | None:
    if not (match := _ITEM.fullmatch(label or "")):
        return None
    low, high = _ends(match[2])
    try:
        first, last = _number(low[1:]), _number(high[:-1])
    except ValueError:
        return None
    # An open end at infinity stands for no bound, so it takes in an infinite value too.
    opens, closes = low[0] == "(" and first > -math.inf, high[-1] == ")" and last < math.inf
    return Interval(match[1].lower(), (first, int(opens)), (last, -int(closes)))


class Intervals:
    """Some items' labels, for finding those that lie within a range."""

    def __init__(self, labels: Sequence[str | None]) -> None:
        self.labels = labels
        self._columns = {match[1].lower() for label in labels if (match := _ITEM.fullmatch(label or ""))}
        self._by_column: defaultdict[str, list[tuple[int, Interval]]] = defaultdict(list)
        for place, interval in enumerate(map(interval_of, labels)):
            if interval:
                self._by_column[interval.column].append((place, interval))

    def _overlapping(self, label: str) -> dict[int, bool]:
        """The places of the items that meet the range, and whether each is wholly inside."""
        if not (wanted := interval_of(label)):
            return {}
        return {
            place: wanted.low <= own.low and own.high <= wanted.high
            for place, own in self._by_column[wanted.column]
            if own.low <= wanted.high and wanted.low <= own.high
        }

    def within(self, label: str) -> list[int]:
        return [place for place, is_inside in self._overlapping(label).items() if is_inside]

    def exactly_within(self, label: str) -> list[int]:
        """A bin that the range cuts through has baskets on both sides of the cut, so nothing could be counted."""
        overlapping, wanted = self._overlapping(label), interval_of(label)
        if wanted and not self._by_column[wanted.column] and wanted.column in self._columns:
            raise Error(
                f"{label} is a range, but the column {wanted.column} holds text, which has no order. List its values"
                " instead, or cast it to a number in the source."
            )
        for place in (place for place, is_inside in overlapping.items() if not is_inside):
            raise Error(
                f"The range {label} cuts through the bin {self.labels[place]}, so it cannot be counted. Use an index"
                " whose bins have those edges: the one that the rules came from, or one with explicit BINS."
            )
        return list(overlapping)
