"""The step that every depth-first search shares: narrow the data to one item's baskets, and count within them."""

from typing import NamedTuple

from dbmine.kernels.bits import count_common, has_bit, intersect, lowest_bit, prefetch, set_bit, words_for
from dbmine.kernels.compiler import Array, helper, inline
from dbmine.kernels.lanes import HIGHEST, LANES, less, load, repeat, store
from dbmine.kernels.tidsets import Tidsets, baskets_of, related

COMMON = 6  # An item in one of this many baskets is searched at full width: packing would cost more than it saves.


class Workspace(NamedTuple):
    """One thread's buffers. The items that go with the root get local numbers, in rank order."""

    tally: Array  # By rank; zero between roots.
    reached: Array  # A bit per rank; zero between roots.
    local_of: Array  # By rank; -1 between roots.
    rank_of: Array
    local_tally: Array
    bits: Array
    row_starts: Array
    row_items: Array
    row_of: Array  # The row of each of those items while they are packed, and after that a scan's buffer.
    masks: Array  # The baskets of the itemset at each depth.
    candidates: Array  # A stack of lists of local items, one list per depth,
    counts: Array  # and each one's count together with that depth's itemset.
    frames: Array
    path: Array
    spare: Array


class Projection(NamedTuple):
    size: int  # Local items. They start as candidates[:size].
    words: int
    vectors: int  # The first `vectors` local items have a bit vector.
    row_length: float  # The mean length of the local rows, or 0 if there are none.


@inline
def list_local(work: Workspace, local: int, item: int, count: int) -> None:
    work.rank_of[local] = item
    work.candidates[local] = local
    work.counts[local] = count


@inline
def _project_bits(tidsets: Tidsets, work: Workspace, root: int, below: int, floor: int, deep: bool) -> Projection:
    size, words = 0, tidsets.words
    for item in range(below):
        count = count_common(tidsets.bits, root * words, tidsets.bits, item * words, words)
        if count >= floor and item != root:
            list_local(work, size, item, count)
            if deep:
                intersect(work.bits, size * words, tidsets.bits, root * words, tidsets.bits, item * words, words)
            size += 1
    return Projection(size, words, size, 0.0)


@inline
def _append_below(source: Array, begin: int, end: int, below: int, target: Array, top: int) -> int:
    """Append the values under `below` of the ascending source[begin:end]; return the new top."""
    while True:
        values = load(source, begin, 0, end - begin, repeat(HIGHEST))
        taken = lowest_bit(~less(values, repeat(below)))
        store(target, top, values)
        begin, top = begin + taken, top + taken
        if taken < LANES:
            return top


@inline
def _gather_rows(tidsets: Tidsets, work: Workspace, root: int, below: int) -> int:
    """Lay the root's rows end to end, so that later passes are single loops; return the number of items."""
    baskets, starts, top = baskets_of(tidsets, root), tidsets.row_starts, 0
    for row in range(len(baskets)):
        if row + 24 < len(baskets):  # Rows lie far apart, so those soon needed are fetched early.
            prefetch(starts, baskets[row + 24])
            prefetch(tidsets.row_items, starts[baskets[row + 12]])
            prefetch(tidsets.row_items, starts[baskets[row + 12]] + LANES - 1)
        begin, basket = top, baskets[row]
        top = _append_below(tidsets.row_items, starts[basket], starts[basket + 1], below, work.row_items, top)
        store(work.row_of, begin, repeat(row))
        while begin + LANES < top:
            begin += LANES
            store(work.row_of, begin, repeat(row))
    return top


@inline
def push_tallied(work: Workspace, tally: Array, below: int, top: int, floor: int) -> int:
    """Push every item before `below` that was tallied `floor` times; return the new top."""
    for first in range(0, below, LANES):
        frequent = less(repeat(floor - 1), load(tally, first, 0, below - first, repeat(0)))
        while frequent:
            item = first + lowest_bit(frequent)
            work.candidates[top], work.counts[top] = item, tally[item]
            frequent, top = frequent & frequent - 1, top + 1
    return top


@inline
def _push_scattered(work: Workspace, items: Array, floor: int) -> int:
    """The same, for so few tallied items that a look at every tally would cost more. Their tallies are cleared."""
    size = top = index = 0
    for item in items:
        if work.tally[item] < floor:
            work.tally[item] = 0
        else:
            size += not has_bit(work.reached, 0, item)
            set_bit(work.reached, 0, item)
    while top < size:
        word, work.reached[index] = work.reached[index], 0
        while word:
            item = index * 64 + lowest_bit(word)
            work.candidates[top], work.counts[top], work.tally[item] = item, work.tally[item], 0
            word, top = word & word - 1, top + 1
        index += 1
    return size


@inline
def _list_companions(work: Workspace, entries: int, root: int, below: int, floor: int) -> int:
    tally, items = work.tally, work.row_items[:entries]
    for item in items:
        tally[item] += 1
    tally[root] = 0
    if below > LANES * entries:
        size = _push_scattered(work, items, floor)
    else:
        size = push_tallied(work, tally, below, 0, floor)
        for item in range(below):
            tally[item] = 0
    for local in range(size):
        list_local(work, local, work.candidates[local], work.counts[local])
    return size


@inline
def _localise(work: Workspace, entries: int, size: int) -> int:
    """Give the gathered items their local numbers and drop the others; return how many stay."""
    items, row_of, kept = work.row_items, work.row_of, 0
    for local in range(size):
        work.local_of[work.rank_of[local]] = local
    for entry in range(entries):
        local = work.local_of[items[entry]]
        items[kept], row_of[kept] = local, row_of[entry]
        kept += local >= 0
    for local in range(size):
        work.local_of[work.rank_of[local]] = -1
    return kept


@inline
def _pack(work: Workspace, entries: int, root: int, size: int) -> Projection:
    """Build local rows and vectors. A basket with fewer than two local items adds to no count still unknown."""
    items, row_of, entries = work.row_items, work.row_of, _localise(work, entries, size)
    rows = kept = 0
    row_of[entries], follows = HIGHEST, False
    for entry in range(entries):
        goes_on = row_of[entry] == row_of[entry + 1]
        work.row_starts[rows] = kept
        rows += goes_on > follows
        items[kept], row_of[kept] = items[entry], rows - 1
        kept += goes_on | follows
        follows = goes_on
    work.row_starts[rows] = kept
    words, vectors = words_for(rows), 0
    for local in range(size):
        # Only items ahead of the root are ever intersected, and those always fit.
        vectors += work.rank_of[local] < root or size * words <= len(work.bits)
    for word in range(vectors * words):
        work.bits[word] = 0
    for entry in range(kept):
        if items[entry] < vectors:
            set_bit(work.bits, items[entry] * words, row_of[entry])
    return Projection(size, words, vectors, kept / max(rows, 1))


@helper
def project(tidsets: Tidsets, work: Workspace, root: int, below: int, floor: int, deep: bool) -> Projection:
    """List the items ranked before `below` that share `floor` baskets with `root`; if `deep`, prepare to go on."""
    common = max(root + 1, below) <= tidsets.dense and tidsets.counts[root] * COMMON >= tidsets.baskets
    if common or len(tidsets.row_starts) == 0:
        projection = _project_bits(tidsets, work, root, below, floor, deep)
    else:
        entries = _gather_rows(tidsets, work, root, below)
        size = _list_companions(work, entries, root, below, floor)
        projection = _pack(work, entries, root, size) if deep and size > 1 else Projection(size, 0, size, 0.0)
    for word in range(projection.words):
        work.masks[word] = -1
    return projection


@inline
def descend(work: Workspace, projection: Projection, depth: int, local: int) -> None:
    """Set the mask at `depth` to the baskets of the one above that hold `local`."""
    words = projection.words
    intersect(work.masks, depth * words, work.masks, (depth - 1) * words, work.bits, local * words, words)


@inline
def has_room(work: Workspace, projection: Projection, depth: int, stack_top: int) -> bool:
    """Whether a search can go below `depth`, with a spare mask."""
    return (
        depth + 2 < len(work.frames)
        and (depth + 3) * projection.words <= len(work.masks)
        and stack_top + 2 * projection.size <= len(work.candidates)
    )


@inline
def scan_if_cheaper(
    work: Workspace, projection: Projection, depth: int, count: int, candidates: int, below: int
) -> bool:
    """Count the local items before `below` by walking the mask's rows, if that beats an intersection each."""
    if projection.row_length == 0:
        return False
    scan_cost = count * (9 + projection.row_length) + 2 * projection.words + below // 8
    if projection.vectors == projection.size and scan_cost > candidates * (3 + projection.words // 8):
        return False
    for local in range(below):
        work.local_tally[local] = 0
    top = 0
    for index in range(projection.words):
        word = work.masks[depth * projection.words + index]
        while word:
            row = index * 64 + lowest_bit(word)
            word &= word - 1
            top = _append_below(work.row_items, work.row_starts[row], work.row_starts[row + 1], below, work.row_of, top)
    for local in work.row_of[:top]:
        work.local_tally[local] += 1
    return True


@inline
def count_with(work: Workspace, projection: Projection, depth: int, scanned: bool, local: int) -> int:
    if scanned:
        return work.local_tally[local]
    return count_common(work.masks, depth * projection.words, work.bits, local * projection.words, projection.words)


@inline
def keep_frequent(
    work: Workspace, projection: Projection, depth: int, scanned: bool, first: int, last: int, top: int, floor: int
) -> int:
    """Push those of candidates[first:last] that reach `floor` within the mask at `depth`; return the new top."""
    for local in work.candidates[first:last]:
        count = count_with(work, projection, depth, scanned, local)
        work.candidates[top] = local
        work.counts[top] = count
        top += count >= floor
    return top


@inline
def drop_relatives(tidsets: Tidsets, work: Workspace, item: int, first: int, last: int) -> int:
    """Remove `item`'s ancestors and descendants from candidates[first:last]; return the new end."""
    if len(tidsets.ancestors) == 0:
        return last
    top = first
    for slot in range(first, last):
        work.candidates[top], work.counts[top] = work.candidates[slot], work.counts[slot]
        top += not related(tidsets, item, work.rank_of[work.candidates[slot]])
    return top


@inline
def swap(work: Workspace, slot: int, other: int) -> None:
    work.candidates[slot], work.candidates[other] = work.candidates[other], work.candidates[slot]
    work.counts[slot], work.counts[other] = work.counts[other], work.counts[slot]
