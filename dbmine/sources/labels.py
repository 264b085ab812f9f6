"""Decides the item for each distinct value in a wide table's column."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import numpy.typing as npt

from dbmine.errors import Error
from dbmine.language.syntax import NO_BINS
from dbmine.runtime import types
from dbmine.runtime.sqltext import quote
from dbmine.sources.bins import Bin, Values, explicit_bins, quantile_bins

DEFAULT_BINS = 4
MOST_FRACTIONS, MOST_WHOLE = 10, 31  # More distinct values than these, and a column is binned unasked.
TRUE_TEXTS, FALSE_TEXTS = ("true", "t", "yes", "y"), ("false", "f", "no", "n", "", "nan")
NO_ITEM = -1


@dataclass(frozen=True)
class Column:
    """A column's distinct values. `numbers` is NaN for what is no number, and epoch seconds for dates."""

    name: str
    type: str
    texts: npt.NDArray[np.object_]
    numbers: npt.NDArray[np.float64]
    counts: npt.NDArray[np.int64]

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
        return Column(self.name, self.type, self.texts[chosen], self.numbers[chosen], self.counts[chosen])


@dataclass(frozen=True)
class Labelling:
    bins: list[Bin]
    bin_of: npt.NDArray[np.intp]  # For each value, or NO_ITEM.
    by_quantile: bool = False


def item_prefix(column: str) -> str:
    """Quoting keeps column a with value b=c apart from column a=b with value c."""
    return (quote(column) if "=" in column or '"' in column else column) + "="


def _marked_missing(column: Column, markers: tuple[str, ...]) -> npt.NDArray[np.bool_]:
    marked = np.zeros(len(column.texts), bool)
    for marker in markers:
        marked |= column.texts == marker
        with suppress(ValueError):
            marked |= column.is_number and column.numbers == float(marker)
    return marked


def _edge(column: Column, text: str) -> float:
    try:
        if column.is_date:
            moment = datetime.fromisoformat(text)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return float(text)
    except ValueError:
        kind = "a date such as '2020-01-31'" if column.is_date else "a number"
        raise Error(f"The bin edge {text!r} of column {column.name} must be {kind}.") from None


def _by_edges(column: Column, texts: tuple[str, ...]) -> Labelling:
    edges = [_edge(column, text) for text in texts]
    if not all(low < high for low, high in pairwise(edges)):
        raise Error(f"The bin edges of column {column.name} must rise, but they are {', '.join(texts)}.")
    return Labelling(*explicit_bins(column.numbers, edges, texts))


def _by_quantiles(column: Column, bins: int) -> Labelling:
    finite = np.isfinite(column.numbers)
    numbers, firsts, places = np.unique(column.numbers[finite], return_index=True, return_inverse=True)
    counts = np.bincount(places, column.counts[finite]).astype(np.int64)
    found, bin_of_number = quantile_bins(Values(numbers, counts, column.texts[finite][firsts], column.is_float), bins)
    bin_of = len(found) + (column.numbers > 0).astype(np.intp)
    bin_of[finite] = bin_of_number[places]
    return Labelling([*found, Bin("-inf", -math.inf, -math.inf), Bin("inf", math.inf, math.inf)], bin_of, True)


def _by_value(column: Column, ordered: bool) -> Labelling:
    numbers = column.numbers if ordered else np.full(len(column.texts), np.nan)
    return Labelling(list(map(Bin, column.texts, numbers, numbers)), np.arange(len(column.texts)))


def label_values(column: Column, bins: int | tuple[str, ...] | str | None, missing: tuple[str, ...]) -> Labelling:
    marked = _marked_missing(column, missing)
    present = ~marked & ~(column.is_float & np.isnan(column.numbers))
    rest = column.only(present)
    if column.is_float:
        rest.texts[rest.numbers == 0] = "0.0"  # Not also -0.0.
    all_numbers = not np.isnan(rest.numbers).any() and column.type != "BOOLEAN"
    # A column of numbers is read as text when it holds a marker such as '?'.
    ordered = column.is_number or column.is_date or (all_numbers and column.type == "VARCHAR" and bool(marked.any()))
    if bins is None and ordered:
        whole = column.is_whole or column.is_date or (column.type == "VARCHAR" and not (rest.numbers % 1).any())
        bins = DEFAULT_BINS if len(np.unique(rest.numbers)) > (MOST_WHOLE if whole else MOST_FRACTIONS) else None
    if bins in (None, NO_BINS):
        labelling = _by_value(rest, ordered)
    elif not all_numbers:
        example = min(rest.texts[np.isnan(rest.numbers)], default="true")
        raise Error(
            f"BINS needs numbers or dates, but column {column.name} holds {example!r}."
            " Remove BINS, cast the column, or list that value under MISSING."
        )
    else:
        labelling = _by_edges(rest, bins) if isinstance(bins, tuple) else _by_quantiles(rest, int(bins or 0))
    bin_of = np.full(len(present), NO_ITEM)
    bin_of[present] = labelling.bin_of
    return Labelling(labelling.bins, bin_of, labelling.by_quantile)


def label_flags(column: Column, missing: tuple[str, ...]) -> Labelling:
    words = np.array([text.strip().lower() for text in column.texts], object)
    unmarked = ~_marked_missing(column, missing)
    raised = unmarked & ((column.numbers == 1) | np.isin(words, TRUE_TEXTS))
    unclear = unmarked & ~raised & (column.numbers != 0) & ~np.isin(words, FALSE_TEXTS)
    if unclear.any():
        raise Error(
            f"FLAGS takes true or false, 1 or 0, yes or no, but column {column.name} holds"
            f" {min(column.texts[unclear])!r}. Leave it out with EXCLUDE, make it the BASKET key, or list a test"
            " such as x > 0 AS x."
        )
    return Labelling([Bin("true", math.nan, math.nan)], np.where(raised, 0, NO_ITEM))
