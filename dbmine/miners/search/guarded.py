"""Every rule that passes the guard, a length at a time. Each grows from a shorter one, so noise ends at the pairs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from dbmine.kernels.compiler import Array, is_uncached
from dbmine.kernels.extensions import Growth, Shares, Tallies, propose_longer, propose_pairs
from dbmine.kernels.guard import TOGETHER
from dbmine.kernels.tidsets import Tidsets
from dbmine.miners.search.guard import Guard, least_count
from dbmine.miners.search.limits import LONGEST
from dbmine.miners.search.listed import Listed, first_of_each, room_for_items
from dbmine.miners.search.lists import offsets
from dbmine.miners.search.runner import Budget, Work
from dbmine.miners.search.strata import NOTHING, numbered
from dbmine.miners.search.tidsets import entry_count, make_scratch
from dbmine.runtime import background


def make_tallies(tidsets: Tidsets, strata: int) -> Tallies:
    items = len(tidsets.counts) + 1
    return Tallies(
        scratch=make_scratch(tidsets),
        items=room_for_items(LONGEST),
        counts=np.zeros(items, np.int32),
        partners=np.empty(items, np.int32),
        expected=np.empty(items),
        by_stratum=np.zeros(strata, np.int32),
    )


@dataclass(frozen=True)
class Scope:
    """Which rules are wanted. Shorter ones that lead to them come too."""

    sign: int = TOGETHER
    joint_floor: int = 0  # The least count of X with Y,
    side_floor: int = 1  # and of each.
    bar: float = 0.0  # The least evidence.
    roles: Array | None = None  # Narrower ones than the tidsets'.


@dataclass
class GuardedSearch:
    guard: Guard
    max_consequent: int
    budget: Budget

    @cached_property
    def _shares(self) -> Shares:
        """What bounds a shortfall under GIVEN."""
        baskets, tidsets = self.guard.baskets, self.guard.tidsets
        if len(self.guard.strata.firsts) == 2 or baskets.strata is None:
            nothing = np.empty(0, np.int64)
            rates = np.where(tidsets.counts < baskets.size, tidsets.counts / baskets.size, 0)
            return Shares(NOTHING, nothing, nothing, nothing, nothing, rates)
        stratum_of, ranks = numbered(baskets.strata), np.flatnonzero(tidsets.starts >= 0)
        sizes, holders = np.bincount(stratum_of), baskets.holders.take(tidsets.codes[ranks])
        keys, counts = np.unique(
            stratum_of.astype(np.int64)[holders.values] << 32 | ranks[holders.owners], return_counts=True
        )
        strata, items, top_rates = keys >> 32, keys & 0xFFFFFFFF, np.zeros(len(tidsets.counts))
        np.maximum.at(top_rates, items, np.where(counts < sizes[strata], counts / sizes[strata], 0))
        return Shares(stratum_of, sizes, offsets(np.bincount(strata, minlength=len(sizes))), items, counts, top_rates)

    def _growth(self, scope: Scope, length: int) -> Growth:
        guard, tidsets = self.guard, self.guard.tidsets
        tidsets = tidsets if scope.roles is None else tidsets._replace(roles=scope.roles)
        level, joint_floor = float(guard.levels[length]), scope.joint_floor
        if scope.sign == TOGETHER:
            joint_floor = max(joint_floor, least_count(max(level, scope.bar), tidsets.baskets))
        side_floor = max(scope.side_floor, joint_floor)
        live = np.flatnonzero((tidsets.counts >= side_floor) & (tidsets.roles[: len(tidsets.counts)] > 0))
        is_last = length == len(guard.levels) - 1
        floors = int(joint_floor), int(side_floor), self.max_consequent, int(live.max(initial=-1)) + 1
        return Growth(tidsets, self._shares, guard.restated, scope.sign, level, float(scope.bar), is_last, *floors)

    def propose(self, scope: Scope, parents: Listed | None, length: int) -> Array:
        """The rules of this length that could pass: pairs, or else those one item longer than a parent."""
        growth = self._growth(scope, length)
        if parents is None:
            search, tasks, entries = partial(propose_pairs, growth), growth.live, entry_count(growth.tidsets)
        else:
            search = partial(propose_longer, growth, parents.genes, np.ascontiguousarray(parents.counts))
            tasks, entries = len(parents), 500 * len(parents)
        work = Work(
            f"testing rules of {length} items",
            lambda: partial(search, make_tallies(growth.tidsets, len(self._shares.sizes))),
            tasks,
            entries,
        )
        pieces = self.guard.runner.collect(work, length, self.budget)
        genes = np.concatenate([np.empty((0, length), np.int32), *(piece[0] for piece in pieces)])
        return genes if parents is None else genes[first_of_each(genes)]

    def by_length(self, scope: Scope, worth_growing: Callable[[Listed], Array] | None = None) -> Iterator[Listed]:
        """Each length's rules. `worth_growing` is asked about them once the caller has seen them."""
        guard, parents = self.guard, None
        roles = guard.tidsets.roles if scope.roles is None else scope.roles
        if guard.runner.threads > 1 and is_uncached(propose_longer):
            background.run_once("dbmine.miners.search.precompile")
        for length in range(2, len(guard.levels)):
            genes = self.propose(scope, parents, length)
            evidence = guard.evidence(genes, scope.sign, scope.bar if length == len(guard.levels) - 1 else 0.0)
            rules = Listed.counted(
                guard.tidsets, genes[evidence > 0], guard.runner, scope.sign * evidence[evidence > 0]
            )
            rules = rules.both_ways(roles) if length == 2 else rules
            yield rules
            parents = rules[worth_growing(rules)] if worth_growing else rules
            if not len(parents):
                return

    def every(self, scope: Scope) -> Listed:
        return Listed.join(list(self.by_length(scope)))
