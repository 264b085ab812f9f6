"""Exact positive rules: from the itemset tree, antecedent first where that searches less, or through the guard."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from dbmine.kernels.compiler import Array
from dbmine.kernels.directed import RuleSearch, search_rules
from dbmine.kernels.ranking import Bar
from dbmine.kernels.rules import derive_rules
from dbmine.kernels.sink import COUNT, RULE_COLUMNS, Sink
from dbmine.kernels.thresholds import Thresholds
from dbmine.kernels.tidsets import ANTECEDENT, CONSEQUENT, Tidsets
from dbmine.kernels.tree import Tree
from dbmine.miners.declaration import Columns
from dbmine.miners.options import RANKINGS, Options
from dbmine.miners.search import limits
from dbmine.miners.search.baskets import Baskets
from dbmine.miners.search.found import Found, named_chunks, scores_of
from dbmine.miners.search.guard import Guard, least_count, needed_evidence
from dbmine.miners.search.guarded import GuardedSearch, Scope
from dbmine.miners.search.itemsets import grow_tree
from dbmine.miners.search.listed import Listed
from dbmine.miners.search.runner import Runner, Search, Work
from dbmine.miners.search.strata import in_cell_order
from dbmine.miners.search.tidsets import entry_count, make_scratch, make_tidsets, make_walk, make_workspace

# A top-k search goes deeper in these steps, so that short rules have raised the bar before long ones are tried.
PASS_LENGTHS = (2, 3, 4, 6, 9, 14, limits.LONGEST)


def usable_items(baskets: Baskets, floor: int, runner: Runner) -> Array:
    """The items that meet an allowed item of each side in at least `floor` baskets."""
    holders, usable = baskets.holders, (baskets.counts >= floor) & (baskets.roles > 0)
    for side in (ANTECEDENT, CONSEQUENT):
        allowed = usable & (baskets.roles & side > 0)
        if not np.array_equal(allowed, usable):
            relevant = holders.take(np.flatnonzero(allowed)).values
            usable &= holders.among(relevant, baskets.size, runner).sizes >= floor
    return usable


def with_own_bar(bar: Bar, make_search: Callable[[Bar], Search]) -> Search:
    """Give a thread its own copy of the bar, and undo a batch's effect on it when the runner repeats the batch."""
    own = Bar(bar.measure, bar.heap.copy())
    search, batch, heap_before = make_search(own), -1, bar.heap

    def repeatable(sink: Sink, first: int, last: int) -> None:
        nonlocal batch, heap_before
        if first == batch:
            own.heap[:] = heap_before
        batch, heap_before = first, own.heap.copy()
        search(sink, first, last)

    return repeatable


def rules_of_tree(
    tidsets: Tidsets, tree: Tree, thresholds: Thresholds, options: Options, runner: Runner
) -> list[Found]:
    derive = partial(derive_rules, tidsets, tree, thresholds)
    work = Work("deriving rules", lambda: partial(derive, make_walk()), len(tree.roots), len(tree.nodes) // 2)
    return Found.collect(work, RULE_COLUMNS, limits.result_budget(options, "rules"), runner)


def _run(search: RuleSearch, options: Options, runner: Runner) -> list[Found]:
    tidsets = search.tidsets

    def make_search(bar: Bar) -> Search:
        return partial(search_rules, search._replace(bar=bar), make_workspace(tidsets), make_scratch(tidsets))

    work = Work(
        "searching rules", lambda: with_own_bar(search.bar, make_search), len(tidsets.counts), entry_count(tidsets)
    )
    return Found.collect(work, RULE_COLUMNS, limits.result_budget(options, "rules"), runner)


def _directed(baskets: Baskets, usable: Array, thresholds: Thresholds, options: Options, runner: Runner) -> list[Found]:
    counting = options.non_redundant or thresholds.max_consequent > 1
    tidsets = make_tidsets(baskets, usable, runner, counting=counting)
    k, measure, longest = options.top_k, RANKINGS.index(options.rank_by), len(thresholds.floors) - 1
    best, shortest = Found.join([], RULE_COLUMNS), 2
    for length in PASS_LENGTHS if k else [longest]:
        bar, cut_short = best.bar(k, measure, baskets.size), np.zeros(1, bool)
        search = RuleSearch(tidsets, thresholds, bar, shortest, min(length, longest), cut_short)
        found = _run(search, options, runner)
        if k is None:
            return found
        best, shortest = Found.concatenate([best, *found]).best(k, measure, baskets.size), length + 1
        if length >= longest or not cut_short[0]:
            break
    return [best]


def _guarded(baskets: Baskets, thresholds: Thresholds, options: Options, runner: Runner) -> Callable[[int], Found]:
    """A search among the rules that pass the guard and reach a count."""
    levels, size = needed_evidence(options, baskets.distinct_items), baskets.size
    usable = usable_items(baskets, max(thresholds.floors[2], least_count(levels[2], size)), runner)
    tidsets = make_tidsets(baskets, usable, runner, counting=True)
    search = GuardedSearch(
        Guard(baskets, tidsets, levels, runner), thresholds.max_consequent, limits.search_budget(options)
    )
    top_k, measure = options.top_k, RANKINGS.index(options.rank_by)

    def above(floor: int) -> Found:
        found = Found.join([], RULE_COLUMNS)

        def worth_growing(rules: Listed) -> Array:
            """At best, a longer rule keeps every basket and has confidence 1."""
            k, _, b = rules.counts.T
            if top_k is None or len(found) < top_k:
                return k > 0
            if thresholds.max_consequent > 1:
                k = b = {"lift": np.full_like(k, thresholds.floors[2]), "leverage": np.minimum(k, (size + 1) // 2)}.get(
                    options.rank_by, k
                )
            hopes, bar = scores_of(measure, (k, k, b), size), found.scores(measure, size)[-1]
            return (hopes > bar) | ((hopes == bar) & (rules.counts[:, 0] > found.rows[-1, COUNT]))

        for rules in search.by_length(Scope(joint_floor=max(floor, thresholds.floors[2])), worth_growing):
            k, a, b = rules.counts.T
            passing = rules[rules.meet(tidsets, thresholds) & (k * size > a * b)]
            found = Found.concatenate([found, passing.found(tidsets.codes)])
            found = found.best(top_k, measure, size) if top_k else found
        return found

    return above


def best_by_lowering(best_above: Callable[[int], Found], options: Options, baskets: int, floor: int) -> Found:
    """The top k by a measure that never exceeds a count's share of the baskets, looking at common items first.

    `best_above(count)` may ignore whatever is rarer than `count`, and is first called with `floor`.
    """
    least = limits.min_count(options, baskets)
    while True:
        floor = floor if floor > least else 1
        best = best_above(floor)
        scores = best.scores(RANKINGS.index(options.rank_by), baskets)
        proven = math.floor(scores[-1] * baskets) if len(best) == options.top_k else 0
        if floor == 1 or proven >= floor:
            return best
        floor = proven if proven > floor // 8 else floor // 4


def _find(baskets: Baskets, options: Options, runner: Runner) -> list[Found]:
    thresholds = limits.make_thresholds(options, baskets.size, baskets.distinct_items)

    guarded = _guarded(baskets, thresholds, options, runner) if options.significance and baskets.size else None

    def best_above(floor: int) -> Found:
        if guarded:
            return guarded(floor)
        raised = thresholds._replace(floors=np.maximum(thresholds.floors, floor))
        return _directed(baskets, usable_items(baskets, raised.floors[2], runner), raised, options, runner)[0]

    if options.top_k and options.rank_by in ("leverage", "support"):
        commonest = np.sort(baskets.counts)[-4 * options.top_k :]
        return [best_by_lowering(best_above, options, baskets.size, int(commonest.min(initial=baskets.size // 8)))]
    if guarded:
        return [guarded(1)]
    usable = usable_items(baskets, thresholds.floors[2], runner)
    constrained = options.antecedent is not None or options.consequent is not None
    if constrained or options.top_k or options.non_redundant:
        return _directed(baskets, usable, thresholds, options, runner)
    tidsets = make_tidsets(baskets, usable, runner)
    tree = grow_tree(tidsets, thresholds.floors, limits.search_budget(options), runner)
    return rules_of_tree(tidsets, tree, thresholds, options, runner)


def mine_rules(baskets: Baskets, options: Options, runner: Runner) -> list[Columns]:
    return named_chunks(_find(in_cell_order(baskets, runner), options, runner), baskets.size, runner)
