"""The exact front: among all rules that pass the guard or, without it, all splits of all frequent itemsets."""

from contextlib import suppress
from functools import partial

import numpy as np

from dbmine.errors import TooLarge
from dbmine.kernels.front import FrontSearch, Rivals, comprehensibility, enumerate_front
from dbmine.kernels.sink import RULE_COLUMNS
from dbmine.kernels.tidsets import Tidsets
from dbmine.kernels.tree import MAX_DEPTH
from dbmine.miners.options import Options
from dbmine.miners.search.found import Found
from dbmine.miners.search.guard import Guard
from dbmine.miners.search.guarded import GuardedSearch, Scope
from dbmine.miners.search.itemsets import grow_tree
from dbmine.miners.search.lists import Lists
from dbmine.miners.search.pareto.objectives import OBJECTIVES, Space, non_dominated, points_of
from dbmine.miners.search.runner import Budget, Runner, Search, Work
from dbmine.miners.search.tidsets import make_scratch, make_walk

SPLITS_PER_ITEMSET = 32
AUTO_ITEMSETS, AUTO_CANDIDATES = 5_000_000, 100_000
FEW_CANDIDATES = 10_000
RIVALS = 2048


def auto_budget(space: Space) -> Budget:
    """Past this, evolution takes over."""
    if space.guard:
        return Budget(AUTO_CANDIDATES, "", 4 * AUTO_CANDIDATES, "")
    return Budget(AUTO_ITEMSETS, "", AUTO_ITEMSETS * SPLITS_PER_ITEMSET, "")


def has_passing_pair(space: Space) -> bool:
    """False only if it is cheap to show that no pair passes the guard, and so that no rule does."""
    if not space.guard or space.conditions.spans:
        return True
    with suppress(TooLarge):
        return len(next(GuardedSearch(space.guard, 1, Budget(FEW_CANDIDATES, "")).by_length(Scope()))) > 0
    return True


def exact_budget(options: Options) -> Budget:
    advice = (
        f"The exact front needs more than the search limit of {options.search_limit:,} itemsets."
        " Lower max_length, add min_support, or use method = 'evolve'."
    )
    return Budget(options.search_limit, advice, options.search_limit * SPLITS_PER_ITEMSET, advice)


def _guarded_contenders(space: Space, guard: Guard, options: Options, budget: Budget) -> Found:
    tidsets, thresholds, size = guard.tidsets, space.thresholds, guard.baskets.size
    search, front = GuardedSearch(guard, thresholds.max_consequent, budget), Found.join([], RULE_COLUMNS)
    for rules in search.by_length(Scope(joint_floor=int(thresholds.floors[2]))):
        k, a, b = rules.counts.T
        front = Found.concatenate(
            [front, rules[rules.meet(tidsets, thresholds) & (k * size > a * b)].found(tidsets.codes)]
        )
        front = front.take(non_dominated(points_of(front, size, options.confidence_weight)))
    return front


def _one_per_column(tidsets: Tidsets) -> Tidsets:
    """A search never joins an item with its ancestor, so each range stands as one of those before it in its column."""
    later, earlier = np.nonzero(np.tril(tidsets.columns[:, None] == tidsets.columns, -1))
    ancestors = Lists.group(later, earlier, len(tidsets.columns))
    return tidsets._replace(ancestor_starts=ancestors.starts, ancestors=ancestors.values.view(np.int32))


def exact_front(space: Space, options: Options, budget: Budget, runner: Runner) -> Found:
    if space.guard:
        return _guarded_contenders(space, space.guard, options, budget)
    tidsets, thresholds = space.conditions.tidsets, space.thresholds
    if space.conditions.spans:
        tidsets = _one_per_column(tidsets._replace(roles=tidsets.roles * (tidsets.counts >= thresholds.floors[2])))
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
