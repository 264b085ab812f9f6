"""Negative rules (PNARM) and context rules (CARM), with the count of rules that survive each stage."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from dbmine.kernels.compiler import Array
from dbmine.kernels.ranking import BY_LEVERAGE, Bar
from dbmine.kernels.signed import AFTER_CONTEXT, Context, Pairing, Sides, pair_sides, weigh_sides
from dbmine.kernels.sink import COUNT, SIGNED_COLUMNS
from dbmine.kernels.tidsets import ANTECEDENT, CONSEQUENT, Tidsets
from dbmine.miners.declaration import Columns
from dbmine.miners.options import FORMS, RANKINGS, Options
from dbmine.miners.search import limits
from dbmine.miners.search.baskets import Baskets
from dbmine.miners.search.found import Found, named_chunks
from dbmine.miners.search.itemsets import grow_lists
from dbmine.miners.search.rules import best_by_lowering, with_own_bar
from dbmine.miners.search.runner import Runner, Search, Work
from dbmine.miners.search.tidsets import entry_count, make_scratch, make_tidsets

STAGES = ("support", "confidence", "interest", "cpir", "significance", "context")
TOLERANCE = 1e-9


def context_weights(baskets: Baskets, adjustment: str) -> Array:
    """The weights of the baskets outside their normal ranges, which come last."""
    if baskets.deviations is None:
        return np.empty(0)
    deviations = baskets.deviations[baskets.deviations.any(axis=1)]
    factors = 1 + np.abs(deviations) if adjustment == "paper" else 1 - deviations
    return np.clip(factors.prod(axis=1), 0, 2)


@dataclass(frozen=True)
class SignedMiner:
    baskets: Baskets
    options: Options
    runner: Runner
    positive: bool  # Whether to give X=>Y too.

    def _context(self) -> Context:
        size, options = self.baskets.size, self.options
        weights = context_weights(self.baskets, options.adjustment)
        needed = max((options.min_support or 0) * size, options.min_count or (0 if options.has_support else 1))
        normal = size - len(weights)
        needed = needed * (1 - TOLERANCE) if needed <= size else math.inf  # Adjusted support is capped at 1.
        return Context(normal, weights, normal + float(weights.sum()), needed)

    def _least_count(self, context: Context, weights: Array) -> int:
        """The fewest baskets that can meet the support test, with or without these weights."""
        heaviest = np.cumsum(np.sort(weights[weights > 1])[::-1])
        floor = limits.min_count(self.options, self.baskets.size)
        if len(heaviest) == 0 or math.isinf(context.min_weight):
            return floor
        if heaviest[-1] >= context.min_weight:
            return min(floor, int(np.searchsorted(heaviest, context.min_weight * (1 - TOLERANCE))) + 1)
        return min(floor, len(heaviest) + math.floor(context.min_weight - heaviest[-1]))

    def _sides(self, tidsets: Tidsets, context: Context, floor: int, length: int) -> Sides:
        floors = np.full(length + 1, floor, np.int64)
        by_rank = tidsets._replace(codes=np.arange(len(tidsets.counts), dtype=np.int32))
        found = Found.concatenate(grow_lists(by_rank, floors, limits.search_budget(self.options), self.runner))
        found = found.take(np.argsort(found.lengths, kind="stable"))
        lists, counts = found.left, found.rows[:, COUNT].astype(np.int64)
        sides = Sides(lists.starts, lists.values, counts, counts.copy(), counts.astype(float))
        if len(context.weights):
            weigh = partial(weigh_sides, tidsets, context, sides)
            self.runner.each(lambda: partial(weigh, make_scratch(tidsets)), len(found), int(counts.sum()))
        return sides

    def pair(self, side_floor: int, tallying: bool) -> tuple[list[Found], Array]:
        """Pair the itemsets of at least `side_floor` baskets."""
        baskets, options, context = self.baskets, self.options, self._context()
        forms = np.array([0] * self.positive + [FORMS.index(form) for form in options.forms], np.int64)
        thresholds = limits.make_thresholds(options, baskets.size, baskets.distinct_items, len(forms))
        least_positive = self._least_count(context, context.weights)
        floor = max(side_floor, least_positive)
        tidsets = make_tidsets(baskets, (baskets.counts >= floor) & (baskets.roles > 0), self.runner, counting=True)
        sides = self._sides(tidsets, context, floor, len(thresholds.floors) - 2)
        roles = np.bitwise_and.reduceat(tidsets.roles[sides.items], sides.starts[:-1])
        antecedents = np.flatnonzero(roles & ANTECEDENT)
        consequents = np.flatnonzero((roles & CONSEQUENT > 0) & (np.diff(sides.starts) <= thresholds.max_consequent))
        stages = np.zeros((len(antecedents) * tallying, 2, AFTER_CONTEXT + 1, 2))
        pairing = Pairing(
            tidsets,
            thresholds,
            context,
            sides,
            antecedents,
            consequents,
            forms,
            min_count=limits.min_count(options, baskets.size),
            least_positive=least_positive,
            least_negative=self._least_count(context, 2 - context.weights),
            show_dropped=options.show_dropped,
            bar=Found.join([], SIGNED_COLUMNS).bar(options.top_k, RANKINGS.index(options.rank_by), baskets.size),
            stages=stages,
        )

        def make_search(bar: Bar) -> Search:
            joints = np.empty(len(tidsets.counts), np.int32)
            return partial(pair_sides, pairing._replace(bar=bar), make_scratch(tidsets), joints)

        work = Work(
            "pairing itemsets", lambda: with_own_bar(pairing.bar, make_search), len(antecedents), entry_count(tidsets)
        )
        return Found.collect(work, SIGNED_COLUMNS, limits.result_budget(options, "rules"), self.runner), stages.sum(
            axis=0
        )

    def rules(self) -> list[Found]:
        k, size, measure = self.options.top_k, self.baskets.size, RANKINGS.index(self.options.rank_by)
        if k is None:
            return self.pair(1, tallying=False)[0]

        def best_above(side_floor: int) -> Found:
            return Found.concatenate(self.pair(side_floor, tallying=False)[0]).best(k, measure, size)

        # Neither side of a rule is rarer than its leverage, but a negated one may be rarer than its support.
        floor = size // 8 if measure == BY_LEVERAGE else 1
        return [best_by_lowering(best_above, self.options, size, floor)]


def mine_negative(baskets: Baskets, options: Options, runner: Runner) -> list[Columns]:
    return named_chunks(SignedMiner(baskets, options, runner, positive=False).rules(), baskets.size, runner)


def mine_context(baskets: Baskets, options: Options, runner: Runner) -> list[Columns]:
    chunks = named_chunks(SignedMiner(baskets, options, runner, positive=True).rules(), baskets.size, runner)
    normal = baskets.size - len(context_weights(baskets, options.adjustment))
    return [columns | {"normal_baskets": int(normal)} for columns in chunks]


def mine_stages(baskets: Baskets, options: Options, runner: Runner) -> list[Columns]:
    """`tallies` holds the number of rules and their summed confidence, by [is negative, stage]."""
    _, tallies = SignedMiner(baskets, options, runner, positive=True).pair(1, tallying=True)
    positive, negative = tallies[:, :, 0].astype(np.int64)
    steps = {"step": np.arange(1, len(STAGES) + 1, dtype=np.int32), "stage": list(STAGES)}
    return [steps | {"positive": positive, "negative": negative, "total": tallies[:, :, 1].sum(axis=0)}]
