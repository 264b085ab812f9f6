"""Frequent, closed and maximal itemsets."""

from dataclasses import replace
from functools import partial

import numpy as np

from dbmine.errors import TooLarge
from dbmine.kernels.closed import Goal, find_closed
from dbmine.kernels.compiler import Array
from dbmine.kernels.ranking import BY_SUPPORT
from dbmine.kernels.sink import COUNT, ITEMSET_COLUMNS
from dbmine.kernels.tidsets import Tidsets
from dbmine.kernels.tree import NODE_WIDTH, Tree, grow, list_itemsets
from dbmine.miners.declaration import Columns
from dbmine.miners.options import Options
from dbmine.miners.search import limits
from dbmine.miners.search.baskets import Baskets
from dbmine.miners.search.found import Found, named_chunks
from dbmine.miners.search.lists import offsets
from dbmine.miners.search.runner import UNLIMITED, Budget, Runner, Work
from dbmine.miners.search.tidsets import by_root, make_tidsets, make_walk


def _growing(tidsets: Tidsets, floors: Array, listing: bool, sizes: Array) -> Work:
    """Every item, and each longer itemset whose count reaches floors[its length]. `sizes` gets how many a root."""
    return by_root("growing itemsets", partial(grow, tidsets, floors, listing, sizes), tidsets)


def grow_lists(tidsets: Tidsets, floors: Array, budget: Budget, runner: Runner) -> list[Found]:
    return Found.collect(
        _growing(tidsets, floors, True, np.zeros_like(tidsets.counts)), ITEMSET_COLUMNS, budget, runner
    )


def grow_tree(tidsets: Tidsets, floors: Array, budget: Budget, runner: Runner) -> Tree:
    sizes = np.zeros_like(tidsets.counts)
    pieces = runner.collect(_growing(tidsets, floors, False, sizes), NODE_WIDTH, budget)
    nodes = np.concatenate([np.empty((0, NODE_WIDTH), np.int32), *(piece[0] for piece in pieces)])
    return Tree(nodes, offsets(sizes)[:-1])


def list_tree(tree: Tree, codes: Array, runner: Runner) -> list[Found]:
    work = Work(
        "listing itemsets", lambda: partial(list_itemsets, tree, codes, make_walk()), len(tree.roots), len(tree.nodes)
    )
    return Found.collect(work, ITEMSET_COLUMNS, UNLIMITED, runner)


def _frequent(baskets: Baskets, floors: Array, budget: Budget, runner: Runner) -> list[Found]:
    tidsets = make_tidsets(baskets, (baskets.counts >= floors[1]) & (baskets.roles > 0), runner)
    return grow_lists(tidsets, floors, budget, runner)


def _top_frequent(baskets: Baskets, options: Options, k: int, runner: Runner) -> Found:
    """Admit one more length at a time. A longer itemset must beat the k-th count so far, since it loses a tie."""
    floor, counts = limits.min_count(options, baskets.size), np.sort(baskets.counts[baskets.roles > 0])
    tying = limits.LONGEST  # The greatest length at which a count of `floor` is enough.
    if len(counts) >= k and counts[-k] >= floor:
        floor, tying = counts[-k], 1
    for length in range(min(2, options.max_length or 2), limits.longest(options, len(counts)) + 1):
        floors = np.int64(floor) + (np.arange(length + 1) > tying)
        found = _frequent(baskets, floors, limits.search_budget(options), runner)
        best = Found.concatenate(found).best(k, BY_SUPPORT, baskets.size)
        if len(best) == k:
            floor, tying = best.rows[-1, COUNT], best.lengths[-1]
        if best.lengths.max(initial=0) < length:
            break
    return best


def _closed(baskets: Baskets, options: Options, floor: int, runner: Runner) -> list[Found]:
    # Excluded items stay in the search, because they decide what is closed.
    tidsets = make_tidsets(baskets, baskets.counts >= floor, runner)
    goal = Goal(floor, options.max_length or len(tidsets.counts), options.kind == "maximal")
    work = by_root(f"finding {options.kind} itemsets", partial(find_closed, tidsets, goal), tidsets)
    return Found.collect(work, ITEMSET_COLUMNS, limits.result_budget(options, "itemsets"), runner)


def _top_closed(baskets: Baskets, options: Options, k: int, runner: Runner) -> list[Found]:
    """Lower the count in small steps until there are enough."""
    least, counts = limits.min_count(options, baskets.size), np.sort(baskets.counts)
    floor = int(counts[-k] if len(counts) >= 4 * k else counts.max(initial=0))
    while sum(map(len, found := _closed(baskets, options, max(floor, least), runner))) < k and floor > least:
        floor = floor * 9 // 10
    return found


def _search(baskets: Baskets, options: Options, runner: Runner) -> list[Found]:
    floor, k = limits.min_count(options, baskets.size), options.top_k
    if options.kind == "frequent":
        if k is not None:
            return [_top_frequent(baskets, options, k, runner)]
        floors = np.full(limits.longest(options, len(baskets.holders)) + 1, floor, np.int64)
        return _frequent(baskets, floors, limits.result_budget(options, "itemsets"), runner)
    if k is not None and options.kind == "closed":
        found = _top_closed(baskets, options, k, runner)
    else:
        found = _closed(baskets, options, floor, runner)
    return found if k is None else [Found.concatenate(found).best(k, BY_SUPPORT, baskets.size)]


def mine_itemsets(baskets: Baskets, options: Options, runner: Runner) -> list[Columns]:
    return named_chunks(_search(baskets, options, runner), baskets.size, runner)


def suggest_support(baskets: Baskets, runner: Runner) -> float:
    """A round support that gives about a thousand itemsets beyond the single items."""
    suggestion, budget = 0.9, replace(UNLIMITED, rows=200_000 + len(baskets.holders))
    for support in (0.9, 0.8, 0.7, *(step / 10**digits for digits in range(1, 10) for step in (5, 2, 1))):
        floor = limits.count_reaching(support, baskets.size)
        if floor < 2:
            break
        tidsets = make_tidsets(baskets, baskets.counts >= floor, runner)
        try:
            tree = grow_tree(tidsets, np.full(limits.LONGEST, floor, np.int64), budget, runner)
        except TooLarge:
            break
        suggestion = support
        if len(tree.nodes) - len(tree.roots) >= 1000:
            break
    return suggestion
