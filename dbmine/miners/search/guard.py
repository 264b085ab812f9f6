"""The guard against chance, basket size, GIVEN and customers' habits. docs/methods.md defines it."""

import math
import threading
from bisect import bisect_left
from collections.abc import Callable
from functools import partial

import numpy as np

from dbmine.kernels.compiler import Array
from dbmine.kernels.guard import TOGETHER, Trial, weigh_rules
from dbmine.kernels.listed import ABSENT
from dbmine.kernels.strata import Room, expect_counts
from dbmine.kernels.tidsets import Tidsets
from dbmine.miners.options import Options
from dbmine.miners.search import limits
from dbmine.miners.search.baskets import Baskets
from dbmine.miners.search.restating import restated_columns
from dbmine.miners.search.runner import Runner
from dbmine.miners.search.strata import NOTHING, make_room, make_strata

FEW_TO_COMPARE = 4


def needed_evidence(options: Options, items: int, forms: int = 1) -> Array:
    """For each length L: -ln of significance / (forms · 2^(L-1) · C(items, L) · (2^L - 2))."""
    levels = np.full(limits.longest(options, items) + 1, np.inf if options.significance else 0.0)
    for length in range(2, min(len(levels) - 1, items) + 1) if options.significance else ():
        rules = forms * 2 ** (length - 1) * math.comb(items, length) * (2**length - 2)
        levels[length] = math.log(rules) - math.log(options.significance or 1)
    return levels


def least_count(evidence: float, baskets: int) -> int:
    """The fewest baskets that can give this much evidence of being together, since k of n give at most k ln(n / k)."""
    counts = range(1, math.ceil(baskets / math.e))
    found = bisect_left(counts, evidence * (1 - 1e-9), key=lambda count: count * math.log(baskets / count)) + 1
    return found if evidence <= baskets / math.e else baskets + 1


def with_passing_parent(genes: Array, passes_alone: Callable[[Array], Array]) -> Array:
    """Which rules pass their own test and, from three conditions up, can drop one and leave a rule that passes."""
    passing = passes_alone(genes)
    longer = np.flatnonzero(passing & ((genes != ABSENT).sum(axis=1) > 2))
    if len(longer):
        width = genes.shape[1]
        parents = np.sort(np.where(np.eye(width, dtype=bool), ABSENT, genes[longer, None]), axis=2)[:, :, :-1]
        present = parents != ABSENT
        is_rule = (present & (parents & 1 == 0)).any(axis=2) & (present & (parents & 1 == 1)).any(axis=2)
        is_rule &= genes[longer] != ABSENT
        distinct, places = np.unique(parents[is_rule], axis=0, return_inverse=True)
        is_rule[is_rule] = with_passing_parent(distinct, passes_alone)[places.ravel()]
        passing[longer] = is_rule.any(axis=1)
    return passing


class Guard:
    """The test for rules over these tidsets. `reach` is the longest antecedent to be asked for `expectations`."""

    def __init__(self, baskets: Baskets, tidsets: Tidsets, levels: Array, runner: Runner, reach: int = 1) -> None:
        self.baskets, self.tidsets, self.levels, self.runner = baskets, tidsets, levels, runner
        self.strata = make_strata(baskets, tidsets, reach, runner)
        self.restated = restated_columns(baskets, runner)
        self._rooms = threading.local()
        if baskets.strata is not None and baskets.groups is None:
            self._check_strata()

    def _check_strata(self) -> None:
        sizes, size = self.strata.known[0], self.baskets.size
        comparable = int(sizes[sizes >= FEW_TO_COMPARE].sum())
        if 2 * comparable < size and len(self.strata.firsts) > 2:
            self.runner.obstacles.append(
                f"GIVEN splits {size:,} baskets into {len(self.strata.firsts) - 1:,} strata, which leaves only"
                f" {comparable:,} with several like them to be compared with. Use something coarser, such as the month"
                " of a date or a band of a number."
            )

    def _run(self, kernel: Callable[..., None], rules: int) -> None:
        def start() -> Callable[[int, int], None]:
            if not hasattr(self._rooms, "room"):
                self._rooms.room = make_room(self.tidsets, self.strata, len(self.levels))
            room: Room = self._rooms.room
            return partial(kernel, room)

        self.runner.each(start, rules, rules * (100 + self.tidsets.words // 2 + int(self.strata.firsts[-1])))

    def evidence(self, genes: Array, sign: int = TOGETHER, bar: float = 0.0) -> Array:
        """Each rule's own evidence for the direction `sign`; 0 where that is under its level or `bar`."""
        return self._weigh(Trial(self.tidsets, self.strata, sign, self.levels, float(bar), NOTHING), genes)

    def evidence_given(self, genes: Array, sign: int, items: Array) -> Array:
        """The same with the baskets that hold `items` compared apart, and with no level and no customers."""
        strata = self.strata._replace(customers=NOTHING)
        return self._weigh(Trial(self.tidsets, strata, sign, np.zeros_like(self.levels), 0.0, items), genes)

    def _weigh(self, trial: Trial, genes: Array) -> Array:
        evidence = np.empty(len(genes))
        self._run(partial(weigh_rules, trial, np.ascontiguousarray(genes), evidence), len(genes))
        return evidence

    def passes(self, genes: Array, sign: int = TOGETHER) -> Array:
        return with_passing_parent(genes, lambda rules: self.evidence(rules, sign) > 0)

    def expectations(self, genes: Array) -> tuple[Array, Array]:
        """Each rule's expected count, and its number of distinct customers."""
        expected, customers = np.empty(len(genes)), np.zeros(len(genes), np.int64)
        self._run(
            partial(expect_counts, self.tidsets, self.strata, np.ascontiguousarray(genes), expected, customers),
            len(genes),
        )
        return expected, customers
