"""Lays baskets out for the kernels, and allocates their working memory."""

from collections.abc import Callable
from functools import partial

import numpy as np

from dbmine.kernels.bits import BLOCK, words_for
from dbmine.kernels.compiler import Array
from dbmine.kernels.lanes import LANES
from dbmine.kernels.projection import COMMON, Workspace
from dbmine.kernels.tidsets import Scratch, Tidsets, fill_bits
from dbmine.kernels.tree import MAX_DEPTH, Walk
from dbmine.miners.search.baskets import Baskets
from dbmine.miners.search.limits import LONGEST
from dbmine.miners.search.lists import Lists
from dbmine.miners.search.runner import Runner, Work

SPARE_WORDS = 1 << 22  # Bit vectors are kept for rare items too, as far as they fit in this.
MOSTLY_DENSE = 32  # If one bit in this many is set, every item gets a vector, so common ones need no rows.
MAX_STACK = 1 << 24
MAX_FRAMES = 4096


def vectors(words: int, allocate: Callable[..., Array] = np.empty) -> Array:
    """Room for bit vectors, placed so that no block straddles two cache lines."""
    room = allocate(words + BLOCK, np.int64)
    return room[-room.ctypes.data // 8 % BLOCK :][:words]


def rank_order(counts: Array, usable: Array) -> Array:
    """The `usable` items, the most frequent first."""
    chosen = np.flatnonzero(usable)
    return chosen[np.argsort(-counts[chosen], kind="stable")]


def make_tidsets(baskets: Baskets, usable: Array, runner: Runner, **purpose: bool) -> Tidsets:
    return tidsets_in_order(baskets, rank_order(baskets.counts, usable), runner, **purpose)


def _leading(flags: Array) -> int:
    """How many flags are set before the first that is not."""
    return int(np.argmin(np.append(flags, False)))


def tidsets_in_order(
    baskets: Baskets,
    order: Array,
    runner: Runner,
    *,
    searching: bool = True,
    counting: bool = False,
    all_vectors: bool = False,
    with_rows: bool = False,
) -> Tidsets:
    """Say whether kernels will search outward from items, count given sets, or both."""
    counts, starts = baskets.counts[order], baskets.holders.starts[order]
    words = words_for(baskets.size)
    dense = common = _leading(counts * COMMON >= baskets.size)
    if all_vectors or (common and counts.sum() * MOSTLY_DENSE >= len(order) * baskets.size):
        dense = len(order)
    elif counting:
        dense = max(_leading(counts * 64 >= baskets.size), min(len(order), SPARE_WORDS // max(words, 1)))
    bits = vectors(dense * words, np.zeros)
    fill = partial(fill_bits, starts, counts, baskets.holders.values, words, bits)
    runner.each(lambda: fill, int(dense), int(counts[:dense].sum()))
    rows = Lists(np.empty(0, np.int64), np.empty(0, np.uint32))
    if with_rows or (searching and common < len(order)):
        rows = baskets.holders.invert(order, baskets.size, runner)
    ancestors = Lists.empty(len(order))
    if len(baskets.ancestors.values):
        ancestors = baskets.ancestors.take(order)
        ancestors = Lists(ancestors.starts, ranks(order, len(baskets.holders))[ancestors.values])
    return Tidsets(
        baskets=int(baskets.size),
        codes=order.astype(np.int32),
        counts=counts,
        starts=starts,
        positions=baskets.holders.values,
        dense=int(dense),
        words=int(words),
        bits=bits,
        sparse_entries=int(counts[dense:].sum()),
        row_starts=rows.starts,
        row_items=rows.values,
        longest_row=int(rows.sizes.max(initial=0)) if len(rows.starts) else len(order),
        roles=baskets.roles[order],
        columns=baskets.columns[order],
        ancestor_starts=ancestors.starts,
        ancestors=ancestors.values.view(np.int32),
        bounds=np.column_stack([np.arange(len(order)), np.full(len(order), -1)]).astype(np.int32),
    )


def ranks(codes: Array, item_count: int) -> Array:
    """Each item's rank, or -1."""
    rank = np.full(item_count, -1, np.int32)
    rank[codes] = np.arange(len(codes))
    return rank


def entry_count(tidsets: Tidsets) -> int:
    return int(tidsets.counts.sum())


def make_workspace(tidsets: Tidsets) -> Workspace:
    """Sized for the worst that these baskets allow. Only the pages that a search touches take memory."""
    items, words = len(tidsets.counts), tidsets.words
    ahead_of_root = int((np.arange(items) * (tidsets.counts // 64 + BLOCK)).max(initial=0))
    bits = max(len(tidsets.bits), ahead_of_root, min(items * words, SPARE_WORDS))
    frames = min(tidsets.longest_row + 4, MAX_FRAMES)
    stack = max(min(2 * items * frames, MAX_STACK), MAX_DEPTH * items) + 8
    return Workspace(
        tally=np.zeros(items, np.int32),
        reached=np.zeros(items // 64 + 1, np.int64),
        local_of=np.full(items, -1, np.int32),
        rank_of=np.empty(items, np.int32),
        local_tally=np.empty(items, np.int32),
        bits=vectors(bits),
        row_starts=np.empty(tidsets.baskets + 1, np.int64),
        row_items=np.empty(len(tidsets.row_items) + LANES, np.uint32),
        row_of=np.empty(len(tidsets.row_items) + LANES, np.uint32),
        masks=vectors(max(min(frames * words, SPARE_WORDS), 72 * words)),
        candidates=np.empty(stack, np.uint32),
        counts=np.empty(stack, np.int32),
        frames=np.empty((frames, 6), np.int64),
        path=np.empty(items + 2, np.int32),
        spare=np.empty(items + 2, np.int32),
    )


def by_root(step: str, search: Callable[..., None], tidsets: Tidsets) -> Work:
    """A task for each item, for a kernel whose next argument is a workspace."""
    return Work(step, lambda: partial(search, make_workspace(tidsets)), len(tidsets.counts), entry_count(tidsets))


def make_scratch(tidsets: Tidsets) -> Scratch:
    return Scratch(
        items=np.empty(len(tidsets.counts) + 4 * LONGEST, np.int32),
        mask=vectors(tidsets.words),
        holders=np.empty(tidsets.baskets + 1, np.uint32),
    )


def make_walk(memo: int = MAX_DEPTH * MAX_DEPTH) -> Walk:
    path, left, right = (np.empty(2 * MAX_DEPTH, np.int32) for _ in range(3))
    return Walk(nodes=np.empty(MAX_DEPTH, np.int64), path=path, memo=np.zeros(memo, np.int64), left=left, right=right)
