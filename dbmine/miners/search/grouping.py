"""Runs a miner on each PER group: small groups side by side, and large ones in turn with threads inside."""

from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa

from dbmine.errors import Error, TooLarge
from dbmine.kernels.compiler import Array
from dbmine.miners.declaration import Columns, Miner
from dbmine.miners.options import Options
from dbmine.miners.search.baskets import Baskets, Groups
from dbmine.miners.search.runner import Runner


def in_group(message: str, name: str | None, size: int) -> TooLarge:
    if name is None:
        return TooLarge(message)
    return TooLarge(
        f"At the group {name}, of {size:,} baskets: {message} min_support is a share of each"
        " group, so in a small one it may mean a single basket; min_count sets a floor for all."
    )


def renumbered(lists: Any, items: Array) -> pa.ListArray:
    return pa.ListArray.from_arrays(lists.offsets, items.astype(np.int32, copy=False)[lists.values.to_numpy()])


def _mine_group(miner: Miner, groups: Groups, options: Options, number: int, runner: Runner) -> list[Columns]:
    assert groups.members is not None
    baskets, items = groups.whole.narrow_subset(groups.members[number], groups.whole.rows(runner), runner)
    try:
        found = miner.search(replace(baskets, group=groups.names[number]), options, runner)
    except TooLarge as error:
        raise in_group(str(error), groups.names[number], baskets.size) from None
    if items is None:
        return found
    return [columns | {side: renumbered(columns[side], items) for side in miner.sides} for columns in found]


def scheduled(
    search: Callable[[int, Runner], list[Columns]], sizes: Array, runner: Runner
) -> Generator[list[Columns], None, None]:
    """The result of each numbered search, in order. One that holds much of the work gets all the threads."""
    is_small = (2 * runner.threads * sizes <= sizes.sum()).tolist()
    for are_small, run in groupby(range(len(sizes)), is_small.__getitem__):
        if are_small:
            yield from runner.side_by_side(search, list(run))
        else:
            yield from (search(number, runner) for number in run)


def _compared(miner: Miner, groups: Groups, runner: Runner) -> Baskets:
    if len(groups.names) == 1:
        only = f"Every basket has {groups.names[0]}" if groups.names[0] else "There is no PER"
        raise Error(f"{only}, so there is nothing to compare. MINE {miner.keyword} needs PER with two groups or more.")
    return groups.together(runner)


def mine_each(miner: Miner, groups: Groups, options: Options, runner: Runner) -> Generator[list[Columns], None, None]:
    """Each group's chunks, in order. Unless `groups.whole` has `known_rows`, every group makes them again."""
    if miner.compares_groups or groups.members is None:
        yield miner.search(_compared(miner, groups, runner) if miner.compares_groups else groups.whole, options, runner)
        return

    yield from scheduled(partial(_mine_group, miner, groups, options), groups.members.sizes, runner)
