"""The Pareto-best rules (IUARMMEA), exactly or by evolution."""

import numpy as np

from dbmine.errors import Error, TooLarge
from dbmine.kernels.compiler import Array
from dbmine.kernels.sink import RULE_COLUMNS
from dbmine.kernels.thresholds import Thresholds
from dbmine.kernels.tidsets import ANTECEDENT, CONSEQUENT, Tidsets
from dbmine.miners.declaration import Columns
from dbmine.miners.options import Options
from dbmine.miners.search import limits
from dbmine.miners.search.baskets import Baskets
from dbmine.miners.search.found import Found
from dbmine.miners.search.pareto.evolution import Evolution
from dbmine.miners.search.pareto.exact import AUTO_BUDGET, exact_budget, exact_front
from dbmine.miners.search.pareto.objectives import points_of
from dbmine.miners.search.rules import usable_items
from dbmine.miners.search.runner import Runner
from dbmine.miners.search.tidsets import make_tidsets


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


def prepare(baskets: Baskets, options: Options, runner: Runner) -> tuple[Tidsets, Thresholds]:
    thresholds = limits.make_thresholds(options, baskets.size, baskets.distinct_items)
    usable = usable_items(baskets, thresholds.floors[2]) & _informative(baskets, options)
    return make_tidsets(baskets, usable, runner, counting=True), thresholds


def _search(baskets: Baskets, options: Options, runner: Runner) -> tuple[Found, bool]:
    tidsets, thresholds = prepare(baskets, options, runner)
    if len(tidsets.counts) < 2:
        return Found.join([], RULE_COLUMNS), options.method != "evolve"
    if options.method == "exact":
        return exact_front(tidsets, thresholds, options, exact_budget(options), runner), True
    if options.method == "auto":
        try:
            return exact_front(tidsets, thresholds, options, AUTO_BUDGET, runner), True
        except TooLarge:
            pass
    return Evolution(baskets, tidsets, thresholds, options, runner).run(), False


def mine_pareto(baskets: Baskets, options: Options, runner: Runner) -> list[Columns]:
    """The front, most confident first. Rules tied on all four objectives share a point, numbered from 1."""
    # A side that is limited to items that did not sell gives a notice instead.
    sides_are_free = options.antecedent is None and options.consequent is None
    if baskets.size and baskets.group is None and len(baskets.holders) >= baskets.distinct_items and sides_are_free:
        _check_usable(baskets, options)
    rules, exact = _search(baskets, options, runner)
    objectives = points_of(rules, baskets.size, options.confidence_weight)
    _, ranks = np.unique(-objectives, axis=0, return_inverse=True)
    order = np.lexsort([*rules.item_order(), ranks])
    _, _, clarity, interest = objectives[order].T
    front = {"clarity": clarity, "interest": interest, "point": ranks[order] + 1, "exact": np.full(len(rules), exact)}
    return [rules.take(order).named(baskets.size) | front]
