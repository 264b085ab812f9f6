"""Questions about given itemsets and rules."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from dbmine.kernels.compiler import Array
from dbmine.kernels.lookup import RuleBook, count_sets, file_rules, list_holders, serve_carts
from dbmine.kernels.tidsets import Tidsets
from dbmine.miners.search.baskets import Baskets
from dbmine.miners.search.found import Found
from dbmine.miners.search.lists import Lists, offsets
from dbmine.miners.search.runner import Runner, Work
from dbmine.miners.search.tidsets import make_scratch, make_tidsets, ranks

MATCHES_AT_ONCE = 1 << 21


def count_ranked(tidsets: Tidsets, itemsets: Lists, runner: Runner) -> Array:
    """The number of baskets that hold each list of ranks."""
    counts = np.empty(len(itemsets), np.int64)
    count = partial(count_sets, tidsets, itemsets.starts, itemsets.values, counts)
    runner.each(lambda: partial(count, make_scratch(tidsets)), len(itemsets), len(itemsets) * tidsets.words // 16)
    return counts


def rank_itemsets(baskets: Baskets, itemsets: Lists, runner: Runner) -> tuple[Tidsets, Lists]:
    """Item -1 stands for one that the baskets never hold."""
    items = len(baskets.holders)
    used = np.zeros(items + 1, bool)
    used[itemsets.values] = True
    tidsets = make_tidsets(baskets, used[:-1] & (baskets.counts > 0), runner, searching=False, counting=True)
    return tidsets, Lists(itemsets.starts, ranks(tidsets.codes, items + 1)[itemsets.values])


def count_itemsets(baskets: Baskets, itemsets: Lists, runner: Runner) -> Array:
    return count_ranked(*rank_itemsets(baskets, itemsets, runner), runner)


def match_itemsets(baskets: Baskets, itemsets: Lists, sizes: Array, runner: Runner) -> Iterator[tuple[Array, Array]]:
    """Every (itemset, basket) pair where the basket holds the itemset, some at a time. `sizes` counts each one's."""
    tidsets, ranked = rank_itemsets(baskets, itemsets, runner)
    scratch, occurring = make_scratch(tidsets), np.flatnonzero(sizes)
    batches = np.cumsum(sizes[occurring]) // MATCHES_AT_ONCE
    for chosen in filter(len, np.split(occurring, np.flatnonzero(np.diff(batches)) + 1)):
        runner.check_interrupt()
        found = np.empty(sizes[chosen].sum(), np.uint32)
        list_holders(tidsets, ranked.starts, ranked.values, chosen, scratch, found)
        yield np.repeat(chosen, sizes[chosen]), found


def recommend(left: Lists, right: Lists, carts: Lists, item_count: int, k: int, runner: Runner) -> Array:
    """Rows of (cart, place, rule, item), for rules given best first."""
    # A rule is filed under the item that the fewest carts hold, so that the fewest carts have to look at it.
    popularity = np.bincount(carts.values, minlength=item_count)
    files = np.full(len(left), item_count, np.int64)
    conditional = left.sizes > 0
    keys = popularity[left.values] << 32 | left.values
    files[conditional] = np.minimum.reduceat(keys, left.starts[:-1][conditional]) & 0xFFFFFFFF
    sizes = 3 + left.sizes + right.sizes
    entries = np.empty(sizes.sum(), np.uint32)
    file_rules(np.argsort(files, kind="stable"), left.starts, left.values, right.starts, right.values, entries)
    book = RuleBook(offsets(np.bincount(files, sizes, item_count + 1).astype(np.int64)), entries)
    k = max(1, min(k, item_count))
    serve = partial(serve_carts, book, carts.starts, carts.values)
    work = Work(
        "serving carts",
        lambda: partial(serve, np.zeros(item_count, np.uint8), np.empty(k, np.int64)),
        len(carts),
        len(carts.values),
    )
    columns = ("cart", "place", "rule", "item")
    return Found.join(runner.collect(work, len(columns), capacity=min(len(carts) * k + 1, 1 << 22)), columns).rows
