"""The Pareto-best rules (IUARMMEA), exactly or by evolution."""

from contextlib import suppress

import numpy as np

from dbmine.errors import Error, TooLarge
from dbmine.kernels.compiler import Array
from dbmine.kernels.sink import RULE_COLUMNS
from dbmine.kernels.tidsets import ANTECEDENT, CONSEQUENT
from dbmine.miners.declaration import Columns
from dbmine.miners.options import Options
from dbmine.miners.search import limits
from dbmine.miners.search.baskets import Baskets
from dbmine.miners.search.conditions import Conditions, count_conditions
from dbmine.miners.search.found import Found
from dbmine.miners.search.guard import Guard, least_count, needed_evidence
from dbmine.miners.search.pareto.evolution import Evolution
from dbmine.miners.search.pareto.exact import auto_budget, exact_budget, exact_front, has_passing_pair
from dbmine.miners.search.pareto.objectives import Space, points_of
from dbmine.miners.search.rules import usable_items
from dbmine.miners.search.runner import Runner

MOST_AUTO_RANGES, MOST_EXACT_RANGES = 150, 2000


def _informative(baskets: Baskets, options: Options) -> Array:
    """Under the guard, an item in every basket would only pad rules."""
    return (baskets.counts > 0) & ((baskets.counts < baskets.size) | (options.significance is None))


def _check_usable(baskets: Baskets, options: Options) -> None:
    roles = baskets.roles[_informative(baskets, options)]
    if np.count_nonzero(roles) < 2 or np.bitwise_or.reduce(roles) != ANTECEDENT | CONSEQUENT:
        raise Error(
            "A rule needs two usable items, one for each side, and these baskets lack them. Excluded items are"
            " not usable, nor, unless significance = NULL, are items in every basket."
        )


def prepare(baskets: Baskets, options: Options, runner: Runner, all_vectors: bool = False) -> Space:
    items = count_conditions(baskets)
    thresholds, levels = limits.make_thresholds(options, baskets.size, items), needed_evidence(options, items)
    if options.significance:
        least = [least_count(level, baskets.size) for level in np.minimum.accumulate(levels[::-1])[::-1]]
        thresholds = thresholds._replace(floors=np.maximum(thresholds.floors, least))
    floor = thresholds.floors[2]
    usable = usable_items(baskets, 1 if baskets.wide else floor, runner) & (baskets.counts >= floor)
    conditions = Conditions.of(baskets, usable & _informative(baskets, options), runner, all_vectors)
    if options.significance:
        conditions.bar_broad_ranges(options)
    guard = Guard(baskets, conditions.tidsets, levels, runner) if options.significance else None
    return Space(conditions, thresholds, guard)


def _search(baskets: Baskets, options: Options, runner: Runner) -> tuple[Conditions, Found, bool]:
    ranges = count_conditions(baskets) - baskets.distinct_items
    if options.method == "exact" and ranges > MOST_EXACT_RANGES:
        raise TooLarge(
            f"The exact front cannot be found among {ranges:,} ranges. Use fewer BINS, or method = 'evolve'."
        )
    tries_exact = options.method == "exact" or (options.method == "auto" and ranges <= MOST_AUTO_RANGES)
    space = prepare(baskets, options, runner, all_vectors=tries_exact)
    if len(space.conditions.tidsets.counts) < 2 or (space.guard and not has_passing_pair(space)):
        return space.conditions, Found.join([], RULE_COLUMNS), options.method != "evolve"
    if options.method == "exact":
        return space.conditions, exact_front(space, options, exact_budget(options), runner), True
    if tries_exact:
        with suppress(TooLarge):
            return space.conditions, exact_front(space, options, auto_budget(space), runner), True
    return space.conditions, Evolution(space, options, runner).run(), False


def mine_pareto(baskets: Baskets, options: Options, runner: Runner) -> list[Columns]:
    """The front, most confident first. Rules tied on all four objectives share a point, numbered from 1."""
    # A side that is limited to items that did not sell gives a notice instead.
    sides_are_free = options.antecedent is None and options.consequent is None
    if baskets.size and baskets.group is None and sides_are_free:
        _check_usable(baskets, options)
    if baskets.size == 0:
        return []
    conditions, rules, exact = _search(baskets, options, runner)
    objectives = points_of(rules, baskets.size, options.confidence_weight)
    _, ranks = np.unique(-objectives, axis=0, return_inverse=True)
    order = np.lexsort([*rules.item_order(), ranks])
    _, _, clarity, interest = objectives[order].T
    front = {"clarity": clarity, "interest": interest, "point": ranks[order] + 1, "exact": np.full(len(rules), exact)}
    return [conditions.named(rules.take(order)) | front]
