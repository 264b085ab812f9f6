"""What a rule of findings or of a Pareto front is made from: items, and ranges of a wide table's ordered columns."""

from dataclasses import dataclass, field
from functools import reduce
from itertools import combinations
from operator import and_
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dbmine.kernels.compiler import Array
from dbmine.kernels.ranges import ColumnConditions
from dbmine.kernels.tidsets import ANTECEDENT, CONSEQUENT, Tidsets
from dbmine.miners.declaration import Columns
from dbmine.miners.intervals import item_prefix, joined_label
from dbmine.miners.options import Options
from dbmine.miners.search.baskets import Baskets
from dbmine.miners.search.found import Found
from dbmine.miners.search.lists import Lists, offsets
from dbmine.miners.search.restating import column_items
from dbmine.miners.search.runner import Runner
from dbmine.miners.search.tidsets import make_tidsets, rank_order, tidsets_in_order, vectors

BROADEST = 0.75
FEWEST_BINS = 3  # Two bins are just two items.
MOST_STEPS = 64  # More bins than this are joined into steps of several, so that the ranges stay few.


class Span(NamedTuple):
    """The steps [low, high) of an ordered column."""

    column: int
    low: int
    high: int


def _steps(baskets: Baskets) -> dict[int, list[Array]]:
    """Each ordered column's items, in steps. A column with several values in one basket has no ranges."""
    if not baskets.wide or len(baskets.ancestors.values):
        return {}
    return {
        column: np.array_split(items, min(len(items), MOST_STEPS))
        for column, items in enumerate(column_items(baskets))
        if len(items) >= FEWEST_BINS
        and not np.isnan(baskets.wide.lows[items]).any()
        and baskets.roles[items].any()
        and baskets.holders.take(items).tally(baskets.size).max() == 1
    }


def count_conditions(baskets: Baskets) -> int:
    """How many a rule could be made from. A column's whole range is none."""
    ordered = _steps(baskets).values()
    return baskets.distinct_items + sum(
        len(steps) * (len(steps) + 1) // 2 - 1 - sum(map(len, steps)) for steps in ordered
    )


@dataclass(frozen=True)
class Conditions:
    baskets: Baskets
    tidsets: Tidsets  # A range's code is the number of items plus its place in `spans`.
    steps: dict[int, list[Array]] = field(default_factory=dict)
    spans: list[Span] = field(default_factory=list)
    numbers: dict[Span, int] = field(default_factory=dict)  # Each span's number as a condition.

    @classmethod
    def of(cls, baskets: Baskets, usable: Array, runner: Runner, all_vectors: bool = False) -> "Conditions":
        """Steps and ranges that are open at one end get a bit vector; the others too with `all_vectors`."""
        steps = _steps(baskets)
        if not steps:
            return cls(baskets, make_tidsets(baskets, usable, runner, counting=True))
        spans = [
            Span(column, low, high)
            for column, own in steps.items()
            for low, high in combinations(range(len(own) + 1), 2)
            if high - low < len(own)
        ]

        def has_vector(span: Span) -> bool:
            return all_vectors or span.low == 0 or span.high in (span.low + 1, len(steps[span.column]))

        spans.sort(key=lambda span: not has_vector(span))
        plain = rank_order(baskets.counts, usable & ~np.isin(~baskets.columns, list(steps)))
        items = tidsets_in_order(baskets, plain, runner, searching=False, counting=True, all_vectors=all_vectors)
        first = sum(map(has_vector, spans))
        numbers = {span: place + len(plain) * (place >= first) for place, span in enumerate(spans)}
        conditions = cls(baskets, items, steps, spans, numbers)
        return cls(baskets, conditions._with_spans(first), steps, spans, numbers)

    def _span_vectors(self, spans: list[Span]) -> tuple[Array, Array]:
        """Room for all vectors with those of `spans` in front, and the spans' counts."""
        words = self.tidsets.words
        bits = vectors(len(spans) * words + len(self.tidsets.bits))
        bits[len(spans) * words :] = self.tidsets.bits
        below: dict[int, Array] = {}
        for column, steps in self.steps.items():
            below[column], flags = np.zeros((len(steps) + 1, words), np.int64), np.zeros(64 * words, bool)
            for place, step in enumerate(steps):
                flags[self.baskets.holders.take(step).values] = True
                below[column][place + 1] = np.packbits(flags, bitorder="little").view(np.int64)
        matrix = bits[: len(spans) * words].reshape(len(spans), words)
        for vector, span in zip(matrix, spans, strict=True):
            np.bitwise_xor(below[span.column][span.high], below[span.column][span.low], out=vector)
        return bits, np.bitwise_count(matrix.view(np.uint64)).sum(axis=1, dtype=np.int64)

    def _with_spans(self, first: int) -> Tidsets:
        """The tidsets with `first` spans ranked before the items, and the other spans after."""
        items, baskets = self.tidsets, self.baskets

        def around(of_items: Array, of_spans: object) -> Array:
            of_spans = np.asarray(of_spans, of_items.dtype)
            return np.concatenate([of_spans[:first], of_items, of_spans[first:]])

        def bounds(span: Span) -> tuple[int, int]:
            end = len(self.steps[span.column])
            if span.low == 0 or span.high == end:
                return self.numbers[span], -1
            return self.numbers[Span(span.column, span.low, end)], self.numbers[Span(span.column, 0, span.high)]

        step_roles = {
            column: [np.bitwise_and.reduce(baskets.roles[step]) for step in steps]
            for column, steps in self.steps.items()
        }
        roles = [reduce(and_, step_roles[span.column][span.low : span.high]) for span in self.spans]
        bits, counts = self._span_vectors(self.spans[:first])
        return items._replace(
            codes=around(items.codes, len(baskets.holders) + np.arange(len(self.spans))),
            counts=np.append(counts, items.counts),
            starts=np.append(np.full(first, -1), items.starts),
            dense=first + items.dense,
            bits=bits,
            longest_row=first + items.longest_row,
            roles=around(items.roles, roles),
            columns=around(items.columns, [~span.column for span in self.spans]),
            bounds=around(np.where(items.bounds < 0, -1, items.bounds + first), list(map(bounds, self.spans))),
        )

    def by_column(self) -> ColumnConditions:
        assert self.baskets.wide
        tidsets, columns = self.tidsets, range(len(self.baskets.wide.names))
        ranges = {column: len(steps) for column, steps in self.steps.items()}
        steps = [
            [self.numbers[Span(column, low, low + 1)] for low in range(ranges[column])]
            if column in ranges
            else np.flatnonzero(tidsets.columns == ~column).tolist()
            for column in columns
        ]
        starts = offsets(np.array(list(map(len, steps))))
        table = np.full((starts[-1], max(ranges.values())), -1, np.int32)
        for span, number in self.numbers.items():
            table[starts[span.column] + span.low, span.high - span.low - 1] = number
        ordered = np.array([column in ranges for column in columns])
        return ColumnConditions(starts, np.array([step for own in steps for step in own], np.int32), ordered, table)

    def bar_broad_ranges(self, options: Options) -> None:
        """A range that holds nearly every basket scores well as confidence or coverage, and says nothing."""
        free = sum(
            role
            for role, named in ((ANTECEDENT, options.antecedent), (CONSEQUENT, options.consequent))
            if named is None
        )
        below = {
            column: np.cumsum([0, *(self.baskets.counts[step].sum() for step in steps)])
            for column, steps in self.steps.items()
        }
        for (column, low, high), number in self.numbers.items():
            if below[column][high] - below[column][low] > BROADEST * self.baskets.size:
                self.tidsets.roles[number] &= (ANTECEDENT | CONSEQUENT) - free

    def opposites(self) -> Array:
        """For each condition, the one that holds exactly where it does not, or -1."""
        tidsets = self.tidsets
        opposites = np.full(len(tidsets.bounds), -1)
        for span, number in self.numbers.items():
            end = len(self.steps[span.column])
            rest = Span(span.column, span.high, end) if span.low == 0 else Span(span.column, 0, span.low)
            if (span.low == 0 or span.high == end) and tidsets.counts[
                [number, self.numbers[rest]]
            ].sum() == tidsets.baskets:
                opposites[number] = self.numbers[rest]
        for column in range(len(self.baskets.wide.names) if self.baskets.wide else 0):
            pair = np.flatnonzero(tidsets.columns == ~column)
            if len(pair) == 2 and tidsets.counts[pair].sum() == tidsets.baskets:
                opposites[pair] = pair[::-1]
        return opposites

    def moves(self) -> Array:
        """For each condition, those with one bound a step in or out, or lifted. An item has only itself."""
        count = len(self.tidsets.bounds)
        moves = np.repeat(np.arange(count, dtype=np.int32)[:, None], 6 if self.spans else 0, axis=1)
        for span, number in self.numbers.items():
            low, high, end = span.low, span.high, len(self.steps[span.column])
            ways = (low - 1, high), (low + 1, high), (low, high - 1), (low, high + 1), (0, high), (low, end)
            moves[number] = [self.numbers.get(Span(span.column, *way), number) for way in ways]
        return moves

    def rows(self, runner: Runner) -> Lists:
        """Each basket's conditions: its items, and its step of each ordered column."""
        codes = self.tidsets.codes
        numbers = np.flatnonzero(codes < len(self.baskets.holders))
        items = codes[numbers]
        for column, steps in self.steps.items():
            items = np.concatenate([items, *steps])
            numbers = np.append(
                numbers,
                np.repeat(
                    [self.numbers[Span(column, low, low + 1)] for low in range(len(steps))], list(map(len, steps))
                ),
            )
        rows = self.baskets.holders.invert(items, self.baskets.size, runner)
        return Lists(rows.starts, numbers.astype(np.uint32)[rows.values])

    def _label(self, span: Span) -> str:
        wide, steps = self.baskets.wide, self.steps[span.column]
        assert wide
        first, last = (wide.values[item] or "" for item in (steps[span.low][0], steps[span.high - 1][-1]))
        if first != last:
            first = joined_label(first if span.low else None, last if span.high < len(steps) else None)
        return item_prefix(wide.names[span.column]) + first

    def named(self, rules: Found) -> Columns:
        """The rules as a miner returns them, with the labels of their ranges beside their items."""
        columns, items = rules.named(self.baskets.size), len(self.baskets.holders)
        for name, side in (("antecedent", rules.left), ("consequent", rules.right)):
            is_range = side.values >= items
            ranges, others = (
                offsets(np.bincount(side.owners[chosen], minlength=len(rules))).astype(np.int32)
                for chosen in (is_range, ~is_range)
            )
            labels = pa.array(
                [self._label(self.spans[code - items]) for code in side.values[is_range].tolist()], pa.string()
            )
            columns[name] = pa.ListArray.from_arrays(others, side.values[~is_range])
            columns[f"{name}_ranges"] = pa.ListArray.from_arrays(ranges, labels)
        return columns
