"""Decides the item for each distinct value in a wide table's column."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

import numpy as np
import numpy.typing as npt

from dbmine.errors import Error
from dbmine.language.syntax import NO_BINS, Bins
from dbmine.runtime import types
from dbmine.sources.bins import Bin, Values, explicit_bins, quantile_bins
from dbmine.sources.items import WideRules

DEFAULT_BINS = 4
FINE_BINS = 32  # For a miner that joins bins into ranges.
MOST_FRACTIONS, MOST_WHOLE = 10, 31  # More distinct values than these, and a column is binned unasked.
TRUE_TEXTS, FALSE_TEXTS = ("true", "t", "yes", "y"), ("false", "f", "no", "n", "", "nan")


@dataclass(frozen=True)
class Column:
    """A column's distinct values, ascending by number. That is NaN for text, and epoch seconds for dates."""

    name: str
    type: str
    values: npt.NDArray[Any]
    numbers: npt.NDArray[np.float64]
    counts: npt.NDArray[np.int64]
    spell: Callable[[Any], list[str]]  # The text of some of `values`. Most numbers never need theirs.

    @property
    def texts(self) -> npt.NDArray[np.object_]:
        return np.array(self.spell(self.values), object)

    @property
    def is_date(self) -> bool:
        return bool(re.fullmatch(types.DATE, self.type))

    @property
    def is_whole(self) -> bool:
        return bool(re.fullmatch(types.WHOLE, self.type))

    @property
    def is_float(self) -> bool:
        return self.type in ("FLOAT", "DOUBLE")

    @property
    def is_number(self) -> bool:
        return bool(re.fullmatch(types.NUMBER, self.type))

    def only(self, chosen: npt.NDArray[np.bool_]) -> "Column":
        return (
            self
            if chosen.all()
            else replace(self, values=self.values[chosen], numbers=self.numbers[chosen], counts=self.counts[chosen])
        )


@dataclass(frozen=True)
class Labelling:
    present: npt.NDArray[np.bool_]  # The column's values that give an item.
    bins: list[Bin]
    firsts: Sequence[int]  # Where each bin starts among those values. It may be empty.
    by_quantile: bool = False


def _marked_missing(column: Column, markers: tuple[str, ...]) -> npt.NDArray[np.bool_]:
    marked = np.zeros(len(column.values), bool)
    for marker in markers:
        if column.is_number or column.is_date:
            with suppress(Error):
                marked |= column.numbers == _edge(column, marker)
        if column.values.dtype == object or column.type == "BOOLEAN":
            marked |= column.texts == marker
    return marked


def _edge(column: Column, text: str) -> float:
    try:
        if column.is_date and "inf" not in text:
            moment = datetime.fromisoformat(text)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return float(text)
    except ValueError:
        kind = "a date such as '2020-01-31'" if column.is_date else "a number"
        raise Error(f"The bin edge {text!r} of column {column.name} must be {kind}.") from None


def _by_edges(column: Column, texts: tuple[str, ...]) -> tuple[list[Bin], list[int]]:
    edges = [_edge(column, text) for text in texts]
    if not all(low < high for low, high in pairwise(edges)):
        raise Error(f"The bin edges of column {column.name} must rise, but they are {', '.join(texts)}.")
    return explicit_bins(column.numbers, edges, texts)


def _by_quantiles(column: Column, bins: int) -> tuple[list[Bin], list[int]]:
    begin, end = np.searchsorted(column.numbers, -np.inf, side="right"), np.searchsorted(column.numbers, np.inf)
    numbers, counts, values = column.numbers[begin:end], column.counts[begin:end], column.values[begin:end]
    places = None
    if (repeats := numbers[1:] == numbers[:-1]).any():  # Several texts, or large integers, may be one number.
        places = np.flatnonzero(np.append(True, ~repeats))
        numbers, counts, values = numbers[places], np.add.reduceat(counts, places), values[places]
    finite = Values(numbers, counts, lambda place: column.spell(values[place : place + 1])[0], column.is_float)
    found, firsts = quantile_bins(finite, bins)
    starts = [int(begin + (first if places is None else places[first])) for first in firsts]
    return [Bin("-inf", -math.inf, -math.inf), *found, Bin("inf", math.inf, math.inf)], [0, *starts, int(end)]


def label_values(column: Column, bins: Bins, rules: WideRules) -> Labelling:
    marked = _marked_missing(column, rules.missing)
    present = ~marked & ~(column.is_float & np.isnan(column.numbers))
    rest = column.only(present)
    all_numbers = not np.isnan(rest.numbers).any() and column.type != "BOOLEAN"
    # A column of numbers is read as text when it holds a marker such as '?'.
    ordered = column.is_number or column.is_date or (all_numbers and column.type == "VARCHAR" and bool(marked.any()))
    if bins is None and ordered:
        whole = column.is_whole or column.is_date or (column.type == "VARCHAR" and not (rest.numbers % 1).any())
        distinct = len(np.unique(rest.numbers) if column.type == "VARCHAR" else rest.numbers)
        count, most = (FINE_BINS, FINE_BINS) if rules.fine else (DEFAULT_BINS, MOST_WHOLE if whole else MOST_FRACTIONS)
        bins = count if distinct > most else None
        if rules.star_bins and column.name not in rules.bins:
            bins = rules.star_bins if rules.star_bins == NO_BINS or distinct > int(rules.star_bins) else None
    if bins in (None, NO_BINS):
        numbers = rest.numbers if ordered else np.full(len(rest.values), np.nan)
        return Labelling(present, list(map(Bin, rest.texts, numbers, numbers)), range(len(numbers)))
    if not all_numbers:
        example = min(rest.texts[np.isnan(rest.numbers)], default="true")
        raise Error(
            f"BINS needs numbers or dates, but column {column.name} holds {example!r}."
            " Remove BINS, cast the column, or list that value under MISSING."
        )
    if isinstance(bins, int):
        return Labelling(present, *_by_quantiles(rest, bins), by_quantile=True)
    return Labelling(present, *_by_edges(rest, tuple(bins or ())))


def label_flags(column: Column, missing: tuple[str, ...]) -> Labelling:
    texts = [""] * len(column.values) if column.is_number else column.texts
    words = np.array([text.strip().lower() for text in texts], object)
    unmarked = ~_marked_missing(column, missing)
    raised = unmarked & ((column.numbers == 1) | np.isin(words, TRUE_TEXTS))
    lowered = np.isnan(column.numbers) if column.is_number else np.isin(words, FALSE_TEXTS)
    unclear = unmarked & ~raised & ~lowered & (column.numbers != 0)
    if unclear.any():
        (example,) = column.spell(column.values[unclear][:1])
        raise Error(
            f"FLAGS takes true or false, 1 or 0, yes or no, but column {column.name} holds"
            f" {example!r}. Leave it out with EXCLUDE, make it the BASKET key, or list a test"
            " such as x > 0 AS x."
        )
    return Labelling(raised, [Bin("true", math.nan, math.nan)], [0])
