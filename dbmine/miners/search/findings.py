"""Findings: the associations with the most evidence, together or apart, each said once."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from dbmine.kernels.compiler import Array
from dbmine.kernels.guard import APART, TOGETHER
from dbmine.kernels.listed import ABSENT
from dbmine.kernels.tidsets import ANTECEDENT, CONSEQUENT, Tidsets
from dbmine.miners.declaration import Columns
from dbmine.miners.options import Options
from dbmine.miners.search import limits
from dbmine.miners.search.baskets import Baskets
from dbmine.miners.search.beam import RangeSearch
from dbmine.miners.search.conditions import Conditions, count_conditions
from dbmine.miners.search.guard import Guard, needed_evidence
from dbmine.miners.search.guarded import GuardedSearch, Scope
from dbmine.miners.search.listed import Listed, first_of_each
from dbmine.miners.search.runner import Runner
from dbmine.miners.search.strata import NOTHING, in_cell_order

KEPT_SHARE = 0.25  # A rule that keeps less of its evidence once an earlier finding is held fixed is explained by it.
FIRST_BAR = 1 / 16  # Of the number of baskets.
BAR_STEP = 2.5
BEAM_WIDTH = 100


def strongest_first(rules: Listed, codes: Array) -> Listed:
    """One rule for each set of conditions: that with the most evidence, and then the more confident."""
    k, a, _ = rules.counts.T
    order = np.lexsort([*rules.found(codes).item_order(), -k / a, -np.abs(rules.evidence)])
    return rules[order[first_of_each(rules.genes[order] >> 1)]]


def named_by_constraints(tidsets: Tidsets, options: Options) -> Array:
    """Such conditions are exempt from `max_per_item`."""
    sides = (options.antecedent is not None) * ANTECEDENT | (options.consequent is not None) * CONSEQUENT
    return tidsets.roles & sides > 0


def topics(conditions: Conditions, options: Options) -> Array:
    """For each condition, what `max_per_item` counts it as: itself or, for a range, its column. -1 if it is exempt."""
    tidsets, baskets = conditions.tidsets, conditions.baskets
    is_range = tidsets.codes >= len(baskets.holders)
    counted = np.where(is_range, len(tidsets.codes) + ~tidsets.columns, np.arange(len(tidsets.codes)))
    return np.where(named_by_constraints(tidsets, options), -1, counted)


@dataclass
class Page:
    """The findings chosen so far."""

    guard: Guard
    topics: Array
    size: int
    max_per_item: int | None
    chosen: list[Listed] = field(default_factory=list)
    mentions: Counter[int] = field(default_factory=Counter)

    @property
    def is_full(self) -> bool:
        return len(self.chosen) >= self.size

    @property
    def spent(self) -> Array:
        """Whether each condition has had its share of findings."""
        return np.isin(
            self.topics, [topic for topic, count in self.mentions.items() if topic >= 0 and count == self.max_per_item]
        )

    def _explained(self, rules: Listed, finding: Array) -> Array:
        """Which rules are about one side of the finding, and fade when its other side is held fixed."""
        guard, tidsets = self.guard, self.guard.tidsets
        present, explained = rules.genes != ABSENT, np.zeros(len(rules), bool)
        columns = tidsets.columns[np.where(present, rules.genes >> 1, 0)]
        # Either item of a pair could stand as its consequent.
        is_target = present & ((rules.genes & 1 == 1) | (rules.lengths == 2)[:, None])
        for side in (1, 0):
            own, other = (finding[(finding != ABSENT) & (finding & 1 == which)] >> 1 for which in (side, 1 - side))
            if side == 0 and len(own) > 1:
                continue
            bounds = tidsets.bounds[other].ravel()
            shares_target = (is_target & np.isin(columns, tidsets.columns[own])).any(axis=1) & ~explained
            for sign in (TOGETHER, APART):
                rows = np.flatnonzero(shares_target & (np.sign(rules.evidence) == sign))
                before, after = (
                    guard.evidence_given(rules.genes[rows], sign, items) for items in (NOTHING, bounds[bounds >= 0])
                )
                explained[rows] = after < KEPT_SHARE * before
        return explained

    def _open(self, rules: Listed, findings: list[Listed]) -> Listed:
        spent = np.append(self.spent, False)
        mentioned = np.where(rules.genes == ABSENT, -1, rules.genes >> 1)
        rules = rules[spent[mentioned].sum(axis=1) == 0]
        for finding in findings:
            rules = rules[~self._explained(rules, finding.genes[0])] if len(rules) else rules
        return rules

    def offer(self, rules: Listed) -> None:
        """Go down these rules, a batch at a time, since most of them will never be reached."""
        first, batch = 0, 64
        while first < len(rules) and not self.is_full:
            waiting = self._open(rules[np.arange(first, min(first + batch, len(rules)))], self.chosen)
            while len(waiting) and not self.is_full:
                self.chosen.append(best := waiting[np.arange(1)])
                self.mentions.update(self.topics[best.genes[best.genes != ABSENT] >> 1].tolist())
                waiting = self._open(waiting[np.arange(1, len(waiting))], [best])
            first, batch = first + batch, 2 * batch


class Findings:
    def __init__(self, baskets: Baskets, options: Options, runner: Runner) -> None:
        self.options, items = options, count_conditions(baskets)
        self.thresholds = limits.make_thresholds(options, baskets.size, items)
        self.floor = int(self.thresholds.floors[2]) if options.has_support else 0
        self.conditions = Conditions.of(baskets, (baskets.counts >= max(self.floor, 1)) & (baskets.roles > 0), runner)
        levels = needed_evidence(options, items, forms=2)
        self.guard = Guard(baskets, self.conditions.tidsets, levels, runner, reach=len(levels) - 2)
        self.search = GuardedSearch(self.guard, self.thresholds.max_consequent, limits.search_budget(options))
        tidsets = self.conditions.tidsets
        self.item_roles = tidsets.roles * (tidsets.codes < len(baskets.holders))
        self.with_ranges = Listed.join([self._with_ranges(sign) for sign in (TOGETHER, APART) if self.conditions.spans])

    def _with_ranges(self, sign: int) -> Listed:
        pairs = next(self.search.by_length(Scope(sign, self.floor, roles=self.item_roles)))
        search = RangeSearch(self.conditions, self.guard, sign, self.floor, self.thresholds.max_consequent)
        return search.run(pairs, BEAM_WIDTH)

    def _between(self, low: float, high: float, roles: Array, plainly: bool = False) -> Listed:
        """The rules whose evidence is from `low` up to `high`, strongest first."""
        scopes = (Scope(sign, self.floor, bar=low, roles=roles) for sign in (TOGETHER, APART))
        rules = Listed.join([self.with_ranges, *map(self.search.every, scopes)])
        rules = rules[(low <= np.abs(rules.evidence)) & (np.abs(rules.evidence) < high)]
        rules = rules[~self._roundabout(rules)] if plainly and self.guard.baskets.wide else rules
        floors = np.full_like(self.thresholds.floors, self.floor)
        return strongest_first(rules[rules.meet(self.guard.tidsets, self.thresholds, floors)], self.guard.tidsets.codes)

    def every(self) -> Listed:
        return self._between(0, np.inf, self.item_roles)

    def _roundabout(self, rules: Listed) -> Array:
        """Rules such as "apart from income=low", which "together with income=high" says more plainly."""
        opposites, roles = self.conditions.opposites(), self.guard.tidsets.roles
        present, sides = rules.genes != ABSENT, rules.genes & 1
        opposite = opposites[np.where(present, rules.genes >> 1, 0)]
        side_sizes = np.column_stack([(present & (sides == side)).sum(axis=1) for side in (0, 1)])
        stands_alone = np.take_along_axis(side_sizes, sides, axis=1) == 1
        can_turn = present & stands_alone & (opposite >= 0) & (roles[opposite] >> sides & 1 == 1)
        return (rules.evidence < 0) & can_turn.any(axis=1)

    def best(self, top_k: int) -> Listed:
        """Lower a bar on the evidence until the page is full. An item that has had its share leaves the search."""
        page = Page(self.guard, topics(self.conditions, self.options), top_k, self.options.max_per_item)
        high, low = np.inf, self.guard.baskets.size * FIRST_BAR
        while not page.is_full and high > 0:
            low = low if low > 1.5 * max(self.guard.levels[2], 1) else 0.0
            rules = self._between(low, high, self.item_roles * ~page.spent, plainly=True)
            known = Listed.join([*page.chosen, rules])  # A set of conditions may have come up at a higher bar.
            page.offer(known[first_of_each(known.genes >> 1)[len(page.chosen) :]])
            high, low = low, low / BAR_STEP
        return Listed.join(page.chosen)


def mine_findings(baskets: Baskets, options: Options, runner: Runner) -> list[Columns]:
    if baskets.size < 2 or baskets.distinct_items < 2:
        return []
    findings = Findings(in_cell_order(baskets, runner), options, runner)
    rules = findings.every() if options.top_k is None else findings.best(options.top_k)
    expected, customers = findings.guard.expectations(rules.genes)
    columns = findings.conditions.named(rules.found(findings.guard.tidsets.codes))
    customers = pa.array(customers, mask=np.full(len(rules), baskets.customers is None))
    return [columns | {"expected_count": expected, "signed_evidence": rules.evidence, "customers": customers}]
