"""Searches rules that hold ranges. There are too many to list, so the best are grown and their bounds refitted."""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from dbmine.kernels.compiler import Array
from dbmine.kernels.listed import ABSENT
from dbmine.kernels.ranges import ColumnConditions, Fitting, fit_conditions
from dbmine.miners.search.conditions import Conditions, Span
from dbmine.miners.search.guard import Guard
from dbmine.miners.search.listed import Listed, first_of_each, room_for_items, widened
from dbmine.miners.search.tidsets import make_scratch

REFITS = 2
SEED_QUARTERS = ((0, 1), (0, 2), (1, 3), (2, 4), (3, 4))


@dataclass
class RangeSearch:
    conditions: Conditions
    guard: Guard
    sign: int
    floor: int
    max_consequent: int

    @cached_property
    def _columns(self) -> ColumnConditions:
        return self.conditions.by_column()

    def _column_of(self, genes: Array) -> Array:
        return ~self.guard.tidsets.columns[genes >> 1]

    def _fit(self, genes: Array, places: Array, sides: Array, columns: Array) -> Array:
        """Each rule with its column's best condition in that place, or ABSENT there."""
        tidsets, genes = self.guard.tidsets, genes.copy()
        fitting = Fitting(tidsets, self._columns, self.sign, float(self.guard.levels[genes.shape[1]]), self.floor)
        fit = partial(fit_conditions, fitting, genes, np.column_stack([places, sides, columns]).astype(np.int64))
        longest = np.diff(self._columns.starts).max() + 1

        def start() -> partial[None]:
            return partial(fit, room_for_items(genes.shape[1]), np.empty((2, longest), np.int64), make_scratch(tidsets))

        self.guard.runner.each(start, len(genes), len(genes) * (1000 + tidsets.words))
        return genes

    def _distinct(self, genes: Array) -> Array:
        genes = np.sort(genes[(genes != ABSENT).all(axis=1)], axis=1)
        return genes[first_of_each(genes)]

    def _extended(self, parents: Array, sides: tuple[int, ...]) -> Array:
        """Each parent with the best condition of each column that it may take."""
        columns, own = self._columns, self._column_of(parents)
        roles = self.guard.tidsets.roles
        children = []
        for side in sides:
            takes_side = np.array(
                [(roles[columns.steps[begin:end]] >> side & 1).any() for begin, end in pairwise(columns.starts)]
            )
            allowed = takes_side & ~self.guard.restated[own].any(axis=1)
            allowed[np.arange(len(own))[:, None], own] = False
            # Rules with no range are found by the full search.
            allowed &= columns.ordered | columns.ordered[own].any(axis=1, keepdims=True)
            allowed &= (parents & 1).sum(axis=1, keepdims=True) + side <= self.max_consequent
            rows, added = np.nonzero(allowed)
            length = parents.shape[1]
            children.append(
                self._fit(
                    widened(parents[rows], length + 1), np.full_like(rows, length), np.full_like(rows, side), added
                )
            )
        return self._distinct(np.concatenate(children))

    def _refitted(self, genes: Array) -> Array:
        """Each range in turn is moved to where it is best, given the rule's other conditions."""
        for _ in range(REFITS):
            for place in range(genes.shape[1]):
                columns = self._column_of(genes[:, place])
                rows = np.flatnonzero(self._columns.ordered[columns])
                fitted = self._fit(genes[rows], np.full_like(rows, place), genes[rows, place] & 1, columns[rows])[
                    :, place
                ]
                genes[rows, place] = np.where(fitted == ABSENT, genes[rows, place], fitted)
            genes = self._distinct(genes)
        return genes

    def _seeds(self) -> Array:
        """One side of a pair to start from: each item, and a few broad ranges of each ordered column."""
        tidsets, numbers = self.guard.tidsets, self.conditions.numbers
        seeds = np.flatnonzero(tidsets.starts >= 0).tolist()
        for column, steps in self.conditions.steps.items():
            spans = {(low * len(steps) // 4, high * len(steps) // 4) for low, high in SEED_QUARTERS}
            spans |= {(low, low + 1) for low in range(0, len(steps), max(len(steps) // 8, 1))}
            allowed = tidsets.roles[[numbers[Span(column, low, low + 1)] for low in range(len(steps))]]
            # Also each run of steps that a constraint names.
            spans |= set(pairwise([0, *(np.flatnonzero(np.diff(allowed)) + 1).tolist(), len(steps)]))
            seeds += [numbers[Span(column, *span)] for span in sorted(spans) if Span(column, *span) in numbers]
        return np.array(seeds, np.int32)

    def _passing(self, genes: Array) -> Listed:
        genes = genes[self.guard.passes(genes, self.sign)]
        return Listed.counted(
            self.guard.tidsets, genes, self.guard.runner, self.sign * self.guard.evidence(genes, self.sign)
        )

    def run(self, without_ranges: Listed, width: int) -> Listed:
        """`without_ranges` are passing rules that may be grown too."""
        roles, seeds = self.guard.tidsets.roles, self._seeds()
        pairs = [
            self._extended(2 * seeds[roles[seeds] >> side & 1 > 0, None] + side, (1 - side,))
            for side in ((1,) if (roles[seeds] % 3 == 0).all() else (0, 1))
        ]
        found = self._passing(self._refitted(self._distinct(np.concatenate(pairs)))).both_ways(roles)
        lengths = [found[first_of_each(found.genes)]]
        for length in range(2, len(self.guard.levels) - 1):
            parents = Listed.join([lengths[-1], without_ranges[without_ranges.lengths == length]])
            best = np.argsort(-np.abs(parents.evidence), kind="stable")
            # One of each family of rules on the same columns comes before a second of any.
            families = np.sort(
                2 * self._column_of(parents.genes[best, :length]) + (parents.genes[best, :length] & 1), axis=1
            )
            firsts = first_of_each(families)
            chosen = np.union1d(best[firsts[:width]], best[: width // 2])
            grown = self._extended(parents.genes[chosen, :length], (0, 1))
            lengths.append(self._passing(self._distinct(np.concatenate([grown, self._refitted(grown.copy())]))))
            if not len(lengths[-1]):
                break
        return Listed.join(lengths)
