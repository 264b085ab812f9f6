"""Rules with negations (PNARM), with support weighed by context as in CARM."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from dbmine.errors import Error
from dbmine.kernels.compiler import Array
from dbmine.kernels.guard import APART, TOGETHER
from dbmine.kernels.ranking import BY_LEVERAGE, Bar
from dbmine.kernels.signed import AFTER_CONTEXT, Context, Pairing, Sides, pair_sides, weigh_sides
from dbmine.kernels.sink import COUNT, SIGNED_COLUMNS
from dbmine.kernels.thresholds import NOT_ANTECEDENT, NOT_CONSEQUENT, PASSED, POSITIVE, Thresholds
from dbmine.kernels.tidsets import ANTECEDENT, CONSEQUENT, Tidsets
from dbmine.miners.declaration import Columns
from dbmine.miners.options import FORMS, RANKINGS, Options
from dbmine.miners.search import limits
from dbmine.miners.search.baskets import Baskets
from dbmine.miners.search.found import Found, named_chunks
from dbmine.miners.search.guard import Guard, needed_evidence
from dbmine.miners.search.guarded import GuardedSearch, Scope
from dbmine.miners.search.itemsets import grow_lists
from dbmine.miners.search.listed import side_lists
from dbmine.miners.search.lists import Lists, offsets
from dbmine.miners.search.rules import best_by_lowering, with_own_bar
from dbmine.miners.search.runner import Runner, Search, Work
from dbmine.miners.search.tidsets import entry_count, make_scratch, make_tidsets

TOLERANCE = 1e-9


def context_weights(baskets: Baskets, adjustment: str) -> Array:
    """The weights of the baskets outside their normal ranges, which come last."""
    if baskets.deviations is None or adjustment == "normal":
        return np.empty(0)
    deviations = baskets.deviations[baskets.deviations.any(axis=1)]
    if np.isnan(deviations).any():
        raise Error(
            f"adjustment = '{adjustment}' weighs how far a number lies outside its range, so CONTEXT takes only numbers"
            " with BETWEEN, <= or >=. For any other condition, use adjustment = 'normal'."
        )
    factors = 1 + np.abs(deviations) if adjustment == "paper" else 1 - deviations
    return np.clip(factors.prod(axis=1), 0, 2)


class Candidates(NamedTuple):
    """The fields of a Pairing that say which rules to judge."""

    tidsets: Tidsets
    sides: Sides
    antecedents: Array
    consequents: Array
    joints: Array
    forms: Array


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

    def _sides(self, tidsets: Tidsets, context: Context, itemsets: Lists, counts: Array) -> Sides:
        counts = counts.astype(np.int64)
        sides = Sides(itemsets.starts, itemsets.values.view(np.int32), counts, counts.copy(), counts.astype(float))
        if len(context.weights):
            weigh = partial(weigh_sides, tidsets, context, sides)
            self.runner.each(lambda: partial(weigh, make_scratch(tidsets)), len(counts), int(counts.sum()))
        return sides

    @cached_property
    def forms(self) -> Array:
        return np.array([POSITIVE] * self.positive + [FORMS.index(form) for form in self.options.forms], np.int64)

    @cached_property
    def thresholds(self) -> Thresholds:
        return limits.make_thresholds(self.options, self.baskets.size, self.baskets.distinct_items)

    @cached_property
    def levels(self) -> Array:
        return needed_evidence(self.options, self.baskets.distinct_items, len(self.forms))

    def _tidsets(self, floor: int) -> Tidsets:
        return make_tidsets(
            self.baskets, (self.baskets.counts >= floor) & (self.baskets.roles > 0), self.runner, counting=True
        )

    @cached_property
    def _search(self) -> GuardedSearch:
        context = self._context()
        guard = Guard(
            self.baskets, self._tidsets(self._least_count(context, context.weights)), self.levels, self.runner
        )
        return GuardedSearch(guard, self.thresholds.max_consequent, limits.search_budget(self.options))

    def _frequent_pairs(self, context: Context, floor: int) -> Candidates:
        """Every frequent antecedent, to meet every frequent consequent."""
        tidsets, floors = self._tidsets(floor), np.full(len(self.thresholds.floors) - 1, floor, np.int64)
        by_rank = tidsets._replace(codes=np.arange(len(tidsets.counts), dtype=np.int32))
        found = Found.concatenate(grow_lists(by_rank, floors, limits.search_budget(self.options), self.runner))
        found = found.take(np.argsort(found.lengths, kind="stable"))
        sides = self._sides(tidsets, context, found.left, found.rows[:, COUNT])
        roles = np.bitwise_and.reduceat(tidsets.roles[sides.items], sides.starts[:-1])
        consequents = np.flatnonzero(
            (roles & CONSEQUENT > 0) & (np.diff(sides.starts) <= self.thresholds.max_consequent)
        )
        return Candidates(
            tidsets, sides, np.flatnonzero(roles & ANTECEDENT), consequents, np.empty(0, np.int64), self.forms
        )

    def _guarded_pairs(self, context: Context, floor: int, sign: int) -> Iterator[Candidates]:
        """The sides that pass the guard as together, or as apart, for the forms that claim that."""
        forms = self.forms[np.isin(self.forms, (NOT_CONSEQUENT, NOT_ANTECEDENT)) == (sign == APART)]
        if len(forms) and len(rules := self._search.every(Scope(sign, floor if forms.max() == POSITIVE else 0, floor))):
            tidsets = self._search.guard.tidsets
            left, right = (side_lists(rules.genes, side, np.arange(len(tidsets.counts))) for side in (0, 1))
            both = Lists(offsets(np.append(left.sizes, right.sizes)), np.append(left.values, right.values))
            sides, places = self._sides(tidsets, context, both, rules.counts[:, 1:].T.ravel()), np.arange(len(rules))
            yield Candidates(
                tidsets, sides, places, places + len(rules), np.ascontiguousarray(rules.counts[:, 0]), forms
            )

    def _judge(self, candidates: Candidates, context: Context, tallying: bool) -> tuple[list[Found], Array]:
        options, size, tidsets = self.options, self.baskets.size, candidates.tidsets
        stages = np.zeros((len(candidates.antecedents) * tallying, 2, AFTER_CONTEXT + 1, 2))
        pairing = Pairing(
            **candidates._asdict(),
            limits=self.thresholds,
            context=context,
            min_count=limits.min_count(options, size),
            least_positive=self._least_count(context, context.weights),
            least_negative=self._least_count(context, 2 - context.weights),
            show_dropped=options.show_dropped,
            bar=Found.join([], SIGNED_COLUMNS).bar(options.top_k, RANKINGS.index(options.rank_by), size),
            stages=stages,
        )

        def make_search(bar: Bar) -> Search:
            joints = np.empty(len(tidsets.counts), np.int32)
            return partial(pair_sides, pairing._replace(bar=bar), make_scratch(tidsets), joints)

        work = Work(
            "pairing itemsets",
            lambda: with_own_bar(pairing.bar, make_search),
            len(candidates.antecedents),
            entry_count(tidsets),
        )
        return Found.collect(work, SIGNED_COLUMNS, limits.result_budget(options, "rules"), self.runner), stages.sum(
            axis=0
        )

    def pair(self, side_floor: int, tallying: bool, guarded: bool) -> tuple[list[Found], Array]:
        """Pair the itemsets of at least `side_floor` baskets."""
        context = self._context()
        floor = max(side_floor, self._least_count(context, context.weights))
        if guarded and self.baskets.size:
            candidates = [pairs for sign in (TOGETHER, APART) for pairs in self._guarded_pairs(context, floor, sign)]
        else:
            candidates = [self._frequent_pairs(context, floor)]
        found: list[Found] = []
        stages = np.zeros((2, AFTER_CONTEXT + 1, 2))
        for chunks, tallies in (self._judge(pairs, context, tallying) for pairs in candidates):
            found, stages = found + chunks, stages + tallies
        return found or [Found.join([], SIGNED_COLUMNS)], stages

    def stages(self) -> Array:
        """The number of rules and their summed confidence, by [is negative, stage]."""
        tallies = self.pair(1, tallying=True, guarded=False)[1]
        if self.options.significance:
            tallies[:, PASSED:] = self.pair(1, tallying=True, guarded=True)[1][:, PASSED:]
        return tallies

    def rules(self) -> list[Found]:
        k, size, measure = self.options.top_k, self.baskets.size, RANKINGS.index(self.options.rank_by)
        guarded = self.options.significance is not None
        if k is None:
            return self.pair(1, tallying=False, guarded=guarded)[0]

        def best_above(side_floor: int) -> Found:
            return Found.concatenate(self.pair(side_floor, tallying=False, guarded=guarded)[0]).best(k, measure, size)

        # Neither side of a rule is rarer than its leverage, but a negated one may be rarer than its support.
        floor = size // 8 if measure == BY_LEVERAGE else 1
        return [best_by_lowering(best_above, self.options, size, floor)]


def mine_negative(baskets: Baskets, options: Options, runner: Runner) -> list[Columns]:
    return named_chunks(SignedMiner(baskets, options, runner, positive=False).rules(), baskets.size, runner)
