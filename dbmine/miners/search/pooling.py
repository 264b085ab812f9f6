"""Mines many small groups in one search, where starting a search for each would cost more than all the searching.

Each group gets its own copy of every item, so no itemset can span two groups.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dbmine.kernels.compiler import Array
from dbmine.miners.declaration import Columns, Miner
from dbmine.miners.options import Options
from dbmine.miners.search import limits
from dbmine.miners.search.baskets import Baskets, Groups
from dbmine.miners.search.grouping import renumbered
from dbmine.miners.search.lists import Lists
from dbmine.miners.search.runner import Runner

FEWEST_GROUPS = 100
POOL_BASKETS = 20_000  # A search's memory follows its items and baskets, so pools are kept small.


def can_pool(miner: Miner, groups: Groups, options: Options) -> bool:
    """Only where nothing but the support floor depends on a group's size, or compares one row with another."""
    by_size = options.min_lift, options.min_interest, options.min_cpir, options.significance, options.top_k
    is_plain = options.has_support and not options.non_redundant and all(value is None for value in by_size)
    return miner.pools and is_plain and len(groups.names) >= FEWEST_GROUPS and not len(groups.whole.ancestors.values)


def _pool(whole: Baskets, members: Lists, floor: int, runner: Runner) -> tuple[Baskets, Array, Array]:
    """The groups' baskets as one; and for each of its items, the place of its group and the item that it copies."""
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


def mine_pooled(miner: Miner, groups: Groups, options: Options, runner: Runner) -> Iterator[Columns]:
    assert groups.members is not None
    sizes = groups.members.sizes
    distinct, size_of = np.unique(sizes, return_inverse=True)
    floors = np.array([limits.min_count(options, size) for size in distinct.tolist()])[size_of]
    for floor in np.unique(floors[floors <= sizes]).tolist():
        alike = np.flatnonzero((floors == floor) & (floors <= sizes))
        for numbers in np.split(alike, np.flatnonzero(np.diff(np.cumsum(sizes[alike]) // POOL_BASKETS)) + 1):
            baskets, places, items = _pool(groups.whole, groups.members.take(numbers), floor, runner)
            for columns in miner.search(baskets, replace(options, min_support=None, min_count=floor), runner):
                first = columns[miner.sides[0]]
                parts = numbers[places[first.values.to_numpy()[first.offsets.to_numpy()[:-1]]]]
                named = {side: renumbered(columns[side], items) for side in miner.sides}
                yield columns | named | {"part": (parts + 1).astype(np.int32), "baskets": sizes[parts].astype(np.int32)}
