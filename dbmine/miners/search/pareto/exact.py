"""The exact front: every split of every itemset that is common enough to pass the guard."""

from functools import partial

import numpy as np

from dbmine.kernels.front import FrontSearch, Rivals, comprehensibility, enumerate_front
from dbmine.kernels.sink import RULE_COLUMNS
from dbmine.kernels.thresholds import Thresholds
from dbmine.kernels.tidsets import Tidsets
from dbmine.kernels.tree import MAX_DEPTH
from dbmine.miners.options import Options
from dbmine.miners.search.found import Found
from dbmine.miners.search.itemsets import grow_tree
from dbmine.miners.search.pareto.objectives import OBJECTIVES, non_dominated, points_of
from dbmine.miners.search.runner import Budget, Runner, Search, Work
from dbmine.miners.search.tidsets import make_scratch, make_walk

SPLITS_PER_ITEMSET = 32
AUTO_BUDGET = Budget(5_000_000, "", 5_000_000 * SPLITS_PER_ITEMSET, "")
RIVALS = 2048


def exact_budget(options: Options) -> Budget:
    advice = (
        f"The exact front needs more than the search limit of {options.search_limit:,} itemsets."
        " Lower max_length, add min_support, or use method = 'evolve'."
    )
    return Budget(options.search_limit, advice, options.search_limit * SPLITS_PER_ITEMSET, advice)


def exact_front(tidsets: Tidsets, thresholds: Thresholds, options: Options, budget: Budget, runner: Runner) -> Found:
    tree = grow_tree(tidsets, thresholds.floors, budget, runner)
    longest = min(len(thresholds.floors) - 1, len(tree.nodes).bit_length(), MAX_DEPTH)
    sizes = range(longest + 1)
    clarities = np.array([[comprehensibility(size, max(length, 1)) for size in sizes] for length in sizes])
    enumerate_splits = partial(
        enumerate_front, FrontSearch(tidsets, tree, thresholds, options.confidence_weight, clarities)
    )

    def start() -> Search:
        rivals = Rivals(np.empty((RIVALS, len(OBJECTIVES))), np.zeros(1, np.int64))
        return partial(enumerate_splits, rivals, make_walk(memo=1 << longest), make_scratch(tidsets))

    work = Work("comparing rules", start, len(tree.roots), len(tree.nodes))
    contenders = Found.concatenate(Found.collect(work, RULE_COLUMNS, budget, runner))
    return contenders.take(non_dominated(points_of(contenders, tidsets.baskets, options.confidence_weight)))
