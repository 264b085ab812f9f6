"""Mines many small groups in one search, where starting a search for each would cost more than all the searching.

Each group gets its own copy of every item, so no itemset can span two groups.
"""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from dbmine.kernels.compiler import Array
from dbmine.miners.declaration import Columns, Miner
from dbmine.miners.options import Options
from dbmine.miners.search import limits
from dbmine.miners.search.baskets import Baskets, Groups
from dbmine.miners.search.grouping import renumbered, scheduled
from dbmine.miners.search.lists import Lists
from dbmine.miners.search.runner import Runner

FEWEST_GROUPS = 4
LARGE_GROUP = 25_000  # With this many entries, copying a group into a pool costs more than a search of its own.
POOL_BASKETS = 20_000  # A search's memory follows its items and baskets, so pools are kept small.


def can_pool(miner: Miner, groups: Groups, options: Options) -> bool:
    """Only where nothing but the support floor depends on a group's size, or compares one row with another."""
    by_size = options.min_lift, options.min_interest, options.min_cpir, options.significance, options.top_k
    is_plain = options.has_support and not options.non_redundant and all(value is None for value in by_size)
    return miner.pools and is_plain and len(groups.names) >= FEWEST_GROUPS and not len(groups.whole.ancestors.values)


def _pool(whole: Baskets, members: Lists, floor: int, runner: Runner) -> tuple[Baskets, Array, Array]:
    """The groups' baskets as one; and for each of its items, the place of its group and the item that it copies."""
    if len(members) == 1:
        alone, own = whole.narrow_subset(members[0], whole.rows(runner), runner)
        copied = np.arange(len(alone.holders)) if own is None else own
        return alone, np.zeros(len(copied), np.int32), copied
    rows = whole.rows(runner).take(members.values)
    baskets = rows.owners
    keys = members.owners.astype(np.int64)[baskets] << 32 | rows.values
    order = np.argsort(keys, kind="stable")
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    ends = np.append(firsts, len(keys))[1:]
    frequent = ends - firsts >= floor
    holders = Lists(firsts, baskets[order]).spans(firsts[frequent], ends[frequent])
    places, items = np.divmod(keys[order[firsts[frequent]]], 1 << 32)
    return replace(Baskets.of(len(rows), holders), roles=whole.roles[items]), places, items.astype(np.int32)


def _share_out(sizes: Array, is_large: Array, options: Options) -> list[tuple[int, Array]]:
    """Each pool's support floor, and the numbers of its groups."""
    distinct, size_of = np.unique(sizes, return_inverse=True)
    floors = np.array([limits.min_count(options, size) for size in distinct.tolist()])[size_of]
    pools = []
    for floor in np.unique(floors[floors <= sizes]).tolist():
        alike = np.flatnonzero((floors == floor) & (floors <= sizes))
        large, small = alike[is_large[alike]], alike[~is_large[alike]]
        cuts = np.flatnonzero(np.diff(np.cumsum(sizes[small]) // POOL_BASKETS)) + 1
        pools += [(floor, numbers) for numbers in (*large[:, None], *np.split(small, cuts)) if len(numbers)]
    return pools


def mine_pooled(miner: Miner, groups: Groups, options: Options, runner: Runner) -> Generator[list[Columns], None, None]:
    assert groups.members is not None
    whole, members, sizes = groups.whole, groups.members, groups.members.sizes
    is_large = sizes * len(whole.holders.values) >= LARGE_GROUP * whole.size
    pools = _share_out(sizes, is_large, options)

    def search(pool: int, runner: Runner) -> list[Columns]:
        floor, numbers = pools[pool]
        baskets, places, items = _pool(whole, members.take(numbers), floor, runner)
        chunks = miner.search(baskets, replace(options, min_support=None, min_count=floor), runner)
        for columns in chunks:
            first = columns[miner.sides[0]]
            parts = numbers[places[first.values.to_numpy()[first.offsets.to_numpy()[:-1]]]]
            columns |= {side: renumbered(columns[side], items) for side in miner.sides}
            columns |= {"part": (parts + 1).astype(np.int32), "baskets": sizes[parts].astype(np.int32)}
        return chunks

    return scheduled(search, np.array([sizes[numbers].sum() for _, numbers in pools]), runner)
