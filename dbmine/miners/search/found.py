"""What a miner returns: item numbers and counts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Self

import numpy as np
import pyarrow as pa

from dbmine.kernels import ranking
from dbmine.kernels.compiler import Array
from dbmine.kernels.sink import COUNT, FORM, LEFT_COUNT, LEFT_SIZE, RIGHT_COUNT, RIGHT_SIZE
from dbmine.miners.declaration import Columns
from dbmine.miners.search.lists import Lists, offsets
from dbmine.miners.search.runner import Budget, Piece, Runner, Work

LARGE_PIECE = 30_000


def scores_of(measure: int, counts: Iterable[Array], baskets: int) -> Array:
    k, a, b = (np.ascontiguousarray(column, np.int64) for column in counts)
    result = np.empty(len(k))
    ranking.scores(measure, k, a, b, baskets, result)
    return result


@dataclass(frozen=True)
class Found:
    """Itemsets or rules, in the layout that kernels.sink describes."""

    columns: tuple[str, ...]
    rows: Array
    left_items: Array
    right_items: Array
    weights: Array  # One for each row, though only context rules fill them in.

    @classmethod
    def join(cls, pieces: Sequence[Piece], columns: tuple[str, ...]) -> Self:
        empty = np.empty((0, len(columns)), np.int32), np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0)
        rows, left, right, weights = zip(empty, *pieces, strict=True)
        weighed = np.concatenate(weights) if "effect" in columns else np.empty(sum(map(len, rows)))
        return cls(columns, np.concatenate(rows), np.concatenate(left), np.concatenate(right), weighed)

    @classmethod
    def collect(cls, work: Work, columns: tuple[str, ...], budget: Budget, runner: Runner) -> list[Self]:
        """One chunk or more. Large ones stay where they were written, since copying costs as much as finding."""
        pieces, chunks = runner.collect(work, len(columns), budget), []
        for is_large, group in groupby(pieces, lambda piece: len(piece[0]) >= LARGE_PIECE):
            run = list(group)
            chunks += [cls(columns, *piece) for piece in run] if is_large else [cls.join(run, columns)]
        return chunks or [cls.join([], columns)]

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        pieces = [(part.rows, part.left_items, part.right_items, part.weights) for part in parts]
        return parts[0] if len(parts) == 1 else cls.join(pieces, parts[0].columns)

    def __len__(self) -> int:
        return len(self.rows)

    def named(self, baskets: int) -> Columns:
        """The rows as a miner returns them."""
        named: Columns = {"baskets": int(baskets), "weight": self.weights}
        sides = {"left_size": "antecedent" if self.has_rules else "items", "right_size": "consequent"}
        for name, column in zip(self.columns, self.rows.T, strict=True):
            if name in sides:
                starts = np.zeros(len(self) + 1, np.int32)
                np.cumsum(column, out=starts[1:])
                items = self.left_items if name == "left_size" else self.right_items
                named[sides[name]] = pa.ListArray.from_arrays(starts, items)
            else:
                named[name] = np.ascontiguousarray(column)
        return named

    @property
    def has_rules(self) -> bool:
        return "right_size" in self.columns

    @property
    def left(self) -> Lists:
        return Lists(offsets(self.rows[:, LEFT_SIZE]), self.left_items)

    @property
    def right(self) -> Lists:
        return Lists(offsets(self.rows[:, RIGHT_SIZE]), self.right_items) if self.has_rules else Lists.empty(len(self))

    @property
    def lengths(self) -> Array:
        return self.rows[:, LEFT_SIZE] + (self.rows[:, RIGHT_SIZE] if self.has_rules else 0)

    def take(self, chosen: Array) -> "Found":
        right = self.right.take(chosen).values if self.has_rules else self.right_items
        return Found(self.columns, self.rows[chosen], self.left.take(chosen).values, right, self.weights[chosen])

    def scores(self, measure: int, baskets: int) -> Array:
        if not self.has_rules:
            return self.rows[:, COUNT] / baskets
        return scores_of(measure, self.rows[:, [COUNT, LEFT_COUNT, RIGHT_COUNT]].T, baskets)

    def item_order(self) -> list[Array]:
        """Keys for np.lexsort that order rows by antecedent, consequent and form."""
        form = [self.rows[:, FORM]] if "form" in self.columns else []
        return [*form, *self.right.padded(-1).T[::-1], *self.left.padded(-1).T[::-1]]

    def best(self, k: int, measure: int, baskets: int) -> "Found":
        """The k best rows, in order. Ties break by count, then shorter, then item order."""
        contenders = np.arange(len(self))
        keys = -self.scores(measure, baskets), -self.rows[:, COUNT], self.lengths
        settled: list[Array] = []
        # Each key settles some rows and passes on only its ties, so a huge tie is never sorted whole by all of them.
        for key in keys:
            room = k - sum(map(len, settled))
            if len(contenders) > room:
                values = key[contenders]
                last = np.partition(values, room - 1)[room - 1]
                settled.append(contenders[values < last])
                contenders = contenders[values == last]
        chosen = np.concatenate([*settled, contenders])
        finalists = self.take(chosen)
        return finalists.take(np.lexsort([*finalists.item_order(), *(key[chosen] for key in keys[::-1])])[:k])

    def bar(self, k: int | None, measure: int, baskets: int) -> ranking.Bar:
        """The bar set by these rows, which `best` must have ordered."""
        heap = np.full((k or 0, 3), -np.inf)
        if k and len(self):
            keys = np.column_stack([self.scores(measure, baskets), self.rows[:, COUNT], -self.lengths])
            heap[k - len(self) :] = keys[::-1]
        return ranking.Bar(measure, heap)


def named_chunks(chunks: Sequence[Found], baskets: int, runner: Runner) -> list[Columns]:
    return runner.map(lambda found: found.named(baskets), chunks)
