"""Turns options into what kernels test: least counts and budgets."""

import math

import numpy as np

from dbmine.kernels.thresholds import NO_FLOOR, Thresholds
from dbmine.miners.options import Options
from dbmine.miners.search.runner import Budget

# Any longer result implies more shorter ones than every budget allows, so this cuts nothing off.
LONGEST = 128


def count_reaching(fraction: float, baskets: int) -> int:
    """The least k whose float k / baskets is at least `fraction`: 0.07 of 100 is 7, though 0.07 * 100 > 7."""
    count = max(math.floor(fraction * baskets) - 1, 1)
    while count <= baskets and count / baskets < fraction:
        count += 1
    return count


def min_count(options: Options, baskets: int) -> int:
    return min(max(options.min_count or 1, count_reaching(options.min_support or 0, baskets)), baskets + 1)


def longest(options: Options, items: int) -> int:
    return min(options.max_length or LONGEST, LONGEST, max(items, 2))


def make_thresholds(options: Options, baskets: int, items: int) -> Thresholds:
    lengths = longest(options, items)
    floors = np.full(lengths + 1, min_count(options, baskets), np.int64)
    # A field of Thresholds that is named as an option takes its value.
    minimums = {name: getattr(options, name) for name in Thresholds._fields if name.startswith("min_")}
    cap = options.max_joint_support
    return Thresholds(
        baskets=int(baskets),
        floors=floors,
        max_consequent=min(options.max_consequent or LONGEST, LONGEST),
        **{name: NO_FLOOR if value is None else value for name, value in minimums.items()},
        max_joint=int(baskets) if cap is None else count_reaching(cap, baskets) - 1,
        non_redundant=options.non_redundant,
    )


def search_budget(options: Options) -> Budget:
    limit = options.search_limit
    if options.top_k is None:
        advice = (
            f"The search passed its limit of {limit:,} itemsets. Raise min_support or min_count, or set max_length."
        )
    else:
        advice = (
            f"The top {options.top_k:,} by {options.rank_by} cannot be bounded within the search limit of {limit:,}"
            " itemsets. Add min_support or min_count, set max_length, or allow fewer items."
        )
    return Budget(limit, advice, limit, advice)


def too_many(options: Options, noun: str) -> str:
    fewer = "kind = 'closed'" if noun == "itemsets" else "min_confidence"
    return (
        f"There are more than max_results = {options.max_results:,} {noun}. Raise min_support or min_count,"
        f" set max_length or {fewer}, ask for the best few with top_k, or raise max_results."
    )


def result_budget(options: Options, noun: str) -> Budget:
    """A top-k search writes rules that it later beats, so only the search limit applies to it."""
    search = search_budget(options)
    if options.top_k is not None:
        return search
    return Budget(options.max_results, too_many(options, noun), search.visits, search.visits_advice)
