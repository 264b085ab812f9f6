"""The Pareto-best rules (IUARMMEA), exactly or by evolution."""

from dataclasses import dataclass

import numpy as np

from dbmine.errors import Error, TooLarge
from dbmine.kernels.catalog import ANTECEDENT, CONSEQUENT, Catalog
from dbmine.kernels.compiler import Array
from dbmine.kernels.sink import RULE_WIDTH
from dbmine.kernels.thresholds import Thresholds
from dbmine.miners import limits
from dbmine.miners.baskets import Baskets
from dbmine.miners.catalogs import make_catalog
from dbmine.miners.found import Found
from dbmine.miners.pareto.evolution import Evolution
from dbmine.miners.pareto.exact import AUTO_BUDGET, exact_budget, exact_front
from dbmine.miners.pareto.objectives import points_of
from dbmine.miners.rules import usable_items
from dbmine.miners.runner import Runner
from dbmine.options import Options


@dataclass(frozen=True)
class Front:
    rules: Found
    objectives: Array
    points: Array  # Rules tied on all four objectives share a number, from 1.
    exact: bool


def _informative(baskets: Baskets, options: Options) -> Array:
    """Under the guard, an item in every basket would only pad rules."""
    return (baskets.counts > 0) & ((baskets.counts < baskets.size) | (options.significance is None))


def check_usable(baskets: Baskets, options: Options) -> None:
    roles = baskets.roles[_informative(baskets, options)]
    if np.count_nonzero(roles) < 2 or np.bitwise_or.reduce(roles) != ANTECEDENT | CONSEQUENT:
        raise Error(
            "A rule needs two usable items, one for each side, and these baskets lack them. Items barred by"
            " antecedent, consequent or exclude are not usable, nor, unless significance = NULL, are items in every"
            " basket."
        )


def prepare(baskets: Baskets, options: Options, runner: Runner) -> tuple[Catalog, Thresholds]:
    thresholds = limits.make_thresholds(options, baskets.size, baskets.distinct_items)
    usable = usable_items(baskets, thresholds.floors[2]) & _informative(baskets, options)
    return make_catalog(baskets, usable, runner, counting=True), thresholds


def _search(baskets: Baskets, options: Options, runner: Runner) -> tuple[Found, bool]:
    catalog, thresholds = prepare(baskets, options, runner)
    if len(catalog.counts) < 2:
        return Found.join([], RULE_WIDTH), options.method != "evolve"
    if options.method == "exact":
        return exact_front(catalog, thresholds, options, exact_budget(options), runner), True
    if options.method == "auto":
        try:
            return exact_front(catalog, thresholds, options, AUTO_BUDGET, runner), True
        except TooLarge:
            pass
    return Evolution(baskets, catalog, thresholds, options, runner).run(), False


def mine_pareto(baskets: Baskets, options: Options, runner: Runner) -> Front:
    """The front, most confident first."""
    rules, exact = _search(baskets, options, runner)
    objectives = points_of(rules, baskets.size, options.confidence_weight)
    _, ranks = np.unique(-objectives, axis=0, return_inverse=True)
    order = np.lexsort([*rules.item_order(), ranks])
    return Front(rules.take(order), objectives[order], ranks[order] + 1, exact)
