"""Sorts baskets into the cells within which the guard compares them: by GIVEN values, and by size."""

from dataclasses import replace
from functools import partial

import numpy as np

from dbmine.kernels.compiler import Array
from dbmine.kernels.strata import Room, Strata, tabulate
from dbmine.kernels.tidsets import Tidsets
from dbmine.miners.search.baskets import Baskets
from dbmine.miners.search.listed import room_for_items
from dbmine.miners.search.lists import Lists
from dbmine.miners.search.runner import Runner
from dbmine.miners.search.tidsets import entry_count, make_scratch

FEWEST_ITEMS = 10  # With fewer, a basket's size is mostly the rule's own items.
KNOWN_COUNTS = 1 << 23  # The commonest items' counts by cell are kept, as far as they fit in this.
DENSE = 32  # Baskets are dense if they hold one item in this many.
NOTHING = np.empty(0, np.int32)


def numbered(values: Array) -> Array:
    """Whole numbers from 0 up, renumbered in order with no gaps."""
    if values.max(initial=0) > 8 * len(values) + 1000:
        return np.unique(values, return_inverse=True)[1].astype(np.int32)
    return (np.cumsum(np.bincount(values) > 0) - 1).astype(np.int32)[values]


def size_matters(size_counts: Array, item_counts: Array) -> bool:
    """Whether sizes vary more than independent items would make them. `size_counts[s]` baskets have s items."""
    n, total, squares = (sum(int(count) * size**power for size, count in enumerate(size_counts)) for power in range(3))
    spread = n * total - sum(count * count for count in item_counts.tolist())
    return int(np.count_nonzero(item_counts)) >= FEWEST_ITEMS and n * squares - total * total > spread


def _leaves(baskets: Baskets) -> Array:
    is_leaf = np.ones(len(baskets.holders), bool)
    is_leaf[baskets.ancestors.values] = False
    return np.flatnonzero(is_leaf)


def basket_sizes(baskets: Baskets) -> Array | None:
    """Each basket's number of items, not counting ancestors. None where size says nothing."""
    if baskets.wide:
        return None
    holders = baskets.holders.take(_leaves(baskets)) if len(baskets.ancestors.values) else baskets.holders
    sizes = holders.tally(baskets.size)
    return sizes if size_matters(np.bincount(sizes), holders.sizes) else None


def _covered(baskets: Baskets) -> Array:
    """For each item and each of its baskets, how many of the basket's leaves are that item or lie below it."""
    holders, leaves = baskets.holders, _leaves(baskets)
    above = baskets.ancestors.take(leaves)
    below = holders.take(leaves[above.owners])
    entries = holders.owners.astype(np.int64) << 32 | holders.values
    reached = above.values.astype(np.int64)[below.owners] << 32 | below.values
    covered = np.bincount(np.searchsorted(entries, reached), minlength=len(entries))
    return (covered + np.isin(holders.owners, leaves)).astype(np.int32)


def cells_by_size(given: Array, sizes: Array, reach: int) -> tuple[Array, Array]:
    """Each basket's cell and each stratum's first. A size that no basket has gets one only if within `reach`."""
    width = int(sizes.max()) + 1
    keys = given.astype(np.int64) * width + sizes
    places = numbered(keys)
    distinct = np.empty(places.max() + 1, np.int64)
    distinct[places] = keys
    opens = np.diff(distinct // width, prepend=-1) > 0
    gaps = np.minimum(np.where(opens, distinct % width + 1, np.diff(distinct, prepend=0)), reach + 1)
    ends = np.cumsum(gaps)
    return (ends - 1).astype(np.int32)[places], np.append((ends - gaps)[opens], ends[-1])


def customer_numbers(baskets: Baskets) -> Array:
    """A basket with no customer has one of its own."""
    if baskets.customers is None:
        return NOTHING
    numbers = numbered(baskets.customers + 1)
    return np.where(baskets.customers < 0, numbers.max(initial=0) + 1 + np.arange(baskets.size), numbers).astype(
        np.int32
    )


def in_cell_order(baskets: Baskets, runner: Runner) -> Baskets:
    """Dense baskets sorted by stratum and size, so that a cell's count is a popcount over a run of bits."""
    if baskets.strata is None or len(baskets.holders.values) * DENSE < baskets.size * baskets.distinct_items:
        return baskets
    sizes = basket_sizes(baskets)
    order = np.lexsort([baskets.strata] if sizes is None else [sizes, baskets.strata])
    return replace(baskets.subset(order, baskets.rows(runner), runner), distinct_items=baskets.distinct_items)


def make_strata(baskets: Baskets, tidsets: Tidsets, reach: int, runner: Runner) -> Strata:
    """`reach` is the most items that will be taken out of a basket's size at once."""
    given = np.zeros(baskets.size, np.int32) if baskets.strata is None else numbered(baskets.strata)
    sizes, covered = basket_sizes(baskets), NOTHING
    if sizes is None:
        cell_of, firsts = given, np.arange(given.max(initial=0) + 2, dtype=np.int64)
    elif len(baskets.ancestors.values):
        covered, (cell_of, firsts) = _covered(baskets), cells_by_size(given, sizes, int(sizes.max()))
    else:
        cell_of, firsts = cells_by_size(given, sizes, reach)
    cells = int(firsts[-1])
    items = min(len(tidsets.counts), KNOWN_COUNTS // cells) if cells > 1 else 0
    known = np.empty((1 + items, cells), np.int32)
    known[0] = np.bincount(cell_of, minlength=cells)
    cell_ends = np.cumsum(known[0], dtype=np.int64)[: cells if (np.diff(cell_of) >= 0).all() else 0]
    strata = Strata(cell_of, firsts, cell_ends, sizes is not None, known[:1], covered, customer_numbers(baskets))
    if items:
        singles = Lists(np.arange(items + 1), np.arange(items, dtype=np.int32))
        count = partial(tabulate, tidsets, strata, singles.starts, singles.values, known[1:])
        runner.each(lambda: partial(count, make_scratch(tidsets)), items, entry_count(tidsets))
    return strata._replace(known=known)


def make_room(tidsets: Tidsets, strata: Strata, width: int) -> Room:
    """With twice the cells, for when baskets are also split on some items."""
    cells, baskets = 2 * int(strata.firsts[-1]), tidsets.baskets + 1
    return Room(
        scratch=make_scratch(tidsets),
        items=room_for_items(width),
        tables=np.empty((6, cells), np.int32),
        rates=np.empty(cells),
        holders=np.empty(baskets, np.uint32),
        residuals=np.empty(baskets, np.int64),
        by_basket=np.zeros(baskets, np.int32),
        by_customer=np.zeros(2 * baskets if len(strata.customers) else 0, np.int64),
    )
