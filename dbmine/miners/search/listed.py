"""A list of rules as rows of genes, with their counts: the form in which the guard and the evolution take them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from dbmine.kernels.compiler import Array
from dbmine.kernels.listed import ABSENT, count_rules, find_failures, find_redundant
from dbmine.kernels.sink import RULE_COLUMNS
from dbmine.kernels.thresholds import PASSED, POSITIVE, Thresholds
from dbmine.kernels.tidsets import Tidsets
from dbmine.miners.search.found import Found
from dbmine.miners.search.lists import Lists, offsets
from dbmine.miners.search.runner import Runner
from dbmine.miners.search.tidsets import make_scratch


def room_for_items(width: int) -> Array:
    """Each of a rule's conditions may stand for two items."""
    return np.empty(2 * width + 4, np.int32)


def widened(genes: Array, width: int) -> Array:
    return np.pad(genes, ((0, 0), (0, width - genes.shape[1])), constant_values=ABSENT)


def first_of_each(rows: Array) -> Array:
    """The place of each distinct row's first copy, in order."""
    order = np.lexsort(rows.T) if len(rows) else np.empty(0, np.intp)
    is_first = np.append(True, (rows[order[1:]] != rows[order[:-1]]).any(axis=1))[: len(rows)]
    return np.sort(order[is_first])


def side_lists(genes: Array, side: int, codes: Array) -> Lists:
    """The codes of each rule's conditions on one side, ascending."""
    on_side = (genes != ABSENT) & (genes & 1 == side)
    ordered = (
        np.sort(np.where(on_side, codes[np.where(on_side, genes >> 1, 0)], ABSENT), axis=1)
        if on_side.any()
        else genes[:, :0]
    )
    return Lists(offsets(on_side.sum(axis=1)), ordered[ordered != ABSENT].astype(np.int32))


def genes_of(rules: Found, ranks: Array) -> Array:
    """`ranks` gives each item's rank."""
    sides = [side.padded(-1) for side in (rules.left, rules.right)]
    genes = [np.where(items < 0, ABSENT, 2 * ranks[items] + side) for side, items in enumerate(sides)]
    return np.sort(np.hstack(genes), axis=1).astype(np.int32)


@dataclass(frozen=True)
class Listed:
    genes: Array
    counts: Array  # Of X with Y, of X and of Y.
    evidence: Array  # Negative for a rule whose sides are apart.

    @classmethod
    def counted(cls, tidsets: Tidsets, genes: Array, runner: Runner, evidence: Array | None = None) -> Self:
        genes, counts = np.ascontiguousarray(genes), np.empty((len(genes), 3), np.int64)
        count = partial(count_rules, tidsets, genes, counts)
        runner.each(
            lambda: partial(count, room_for_items(genes.shape[1]), make_scratch(tidsets)),
            len(genes),
            len(genes) * (8 + tidsets.words // 16),
        )
        return cls(genes, counts, np.zeros(len(genes)) if evidence is None else evidence)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        parts = [cls(np.empty((0, 2), np.int32), np.empty((0, 3), np.int64), np.empty(0)), *parts]
        width = max(part.genes.shape[1] for part in parts)
        genes = np.concatenate([widened(part.genes, width) for part in parts])
        return cls(
            genes, np.concatenate([part.counts for part in parts]), np.concatenate([part.evidence for part in parts])
        )

    def __len__(self) -> int:
        return len(self.genes)

    def __getitem__(self, chosen: Array) -> "Listed":
        return Listed(self.genes[chosen], self.counts[chosen], self.evidence[chosen])

    @property
    def lengths(self) -> Array:
        return (self.genes != ABSENT).sum(axis=1)

    def both_ways(self, roles: Array) -> "Listed":
        """These pairs and their converses, as far as the constraints allow each."""
        pairs = Listed.join([self, Listed(self.genes ^ 1, self.counts[:, [0, 2, 1]], self.evidence)])
        return pairs[(roles[pairs.genes >> 1] >> (pairs.genes & 1) & 1).all(axis=1)]

    def meet(self, tidsets: Tidsets, thresholds: Thresholds, floors: Array | None = None) -> Array:
        """Whether each, as a positive rule, passes the thresholds and the test of redundancy."""
        failures = np.empty(len(self), np.int64)
        find_failures(thresholds, np.ascontiguousarray(self.counts), failures)
        passing = (failures == PASSED) & (
            self.counts[:, 0] >= (thresholds.floors if floors is None else floors)[self.lengths]
        )
        if thresholds.non_redundant:
            passing[passing] = ~self[passing].redundant(tidsets, thresholds, POSITIVE)
        return passing

    def redundant(self, tidsets: Tidsets, thresholds: Thresholds, form: int) -> Array:
        found, room = np.empty(len(self), bool), (room_for_items(self.genes.shape[1]), make_scratch(tidsets))
        find_redundant(tidsets, thresholds, form, self.genes, np.ascontiguousarray(self.counts), *room, found)
        return found

    def found(self, codes: Array) -> Found:
        left, right = (side_lists(self.genes, side, codes) for side in (0, 1))
        k, a, b = self.counts.T
        rows = np.column_stack([left.sizes, k, right.sizes, a, b]).astype(np.int32)
        return Found(RULE_COLUMNS, rows, left.values, right.values, np.empty(len(rows)))
