"""The step that every depth-first search shares: narrow the data to one item's baskets, and count within them."""

from typing import NamedTuple

from dbmine.kernels.bits import count_common, intersect, lowest_bit, prefetch, set_bit, words_for
from dbmine.kernels.catalog import Catalog, baskets_of, related
from dbmine.kernels.compiler import Array, helper, inline, slicer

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
def _list(work: Workspace, local: int, item: int, count: int) -> None:
    work.rank_of[local] = item
    work.candidates[local] = local
    work.counts[local] = count


@inline
def _project_bits(catalog: Catalog, work: Workspace, root: int, below: int, floor: int, deep: bool) -> Projection:
    size, words = 0, catalog.words
    for item in range(below):
        count = count_common(catalog.bits, root * words, catalog.bits, item * words, words)
        if count >= floor and item != root:
            _list(work, size, item, count)
            if deep:
                intersect(work.bits, size * words, catalog.bits, root * words, catalog.bits, item * words, words)
            size += 1
    return Projection(size, words, size, 0.0)


@slicer
def _row(catalog: Catalog, baskets: Array, index: int) -> Array:
    """A basket's items. Rows lie far apart, so those soon needed are fetched early."""
    if index + 16 < len(baskets):
        prefetch(catalog.row_starts, baskets[index + 16])
        prefetch(catalog.row_items, catalog.row_starts[baskets[index + 8]])
    basket = baskets[index]
    return catalog.row_items[catalog.row_starts[basket] : catalog.row_starts[basket + 1]]


@inline
def _list_companions(catalog: Catalog, work: Workspace, root: int, below: int, floor: int) -> int:
    baskets, tally = baskets_of(catalog, root), work.tally
    for index in range(len(baskets)):
        for item in _row(catalog, baskets, index):
            if item >= below:
                break
            tally[item] += 1
            if tally[item] == floor:
                set_bit(work.reached, 0, item)
    size = 0
    for index in range((below + 63) >> 6):
        word = work.reached[index]
        work.reached[index] = 0
        while word:
            item = index * 64 + lowest_bit(word)
            word &= word - 1
            if item != root:
                _list(work, size, item, tally[item])
                size += 1
    if below < 512 * len(baskets):
        for item in range(below):
            tally[item] = 0
    else:
        for index in range(len(baskets)):
            for item in _row(catalog, baskets, index):
                tally[item] = 0
    return size


@inline
def _pack(catalog: Catalog, work: Workspace, root: int, size: int) -> Projection:
    """Build local rows and vectors. A basket with fewer than two local items adds to no count still unknown."""
    for local in range(size):
        work.local_of[work.rank_of[local]] = local
    baskets, last = baskets_of(catalog, root), work.rank_of[size - 1]
    rows = end = work.row_starts[0] = 0
    for index in range(len(baskets)):
        begin = end
        for item in _row(catalog, baskets, index):
            if item > last:
                break
            work.row_items[end] = work.local_of[item]
            end += work.local_of[item] >= 0
        useful = end - begin >= 2
        end = end if useful else begin
        rows += useful
        work.row_starts[rows] = end
    words, vectors = words_for(rows), 0
    for local in range(size):
        work.local_of[work.rank_of[local]] = -1
        # Only items ahead of the root are ever intersected, and those always fit.
        vectors += work.rank_of[local] < root or size * words <= len(work.bits)
    for word in range(vectors * words):
        work.bits[word] = 0
    for row in range(rows):
        for local in work.row_items[work.row_starts[row] : work.row_starts[row + 1]]:
            if local < vectors:
                set_bit(work.bits, local * words, row)
    return Projection(size, words, vectors, end / max(rows, 1))


@helper
def project(catalog: Catalog, work: Workspace, root: int, below: int, floor: int, deep: bool) -> Projection:
    """List the items ranked before `below` that share `floor` baskets with `root`; if `deep`, prepare to go on."""
    common = max(root + 1, below) <= catalog.dense and catalog.counts[root] * COMMON >= catalog.baskets
    if common or len(catalog.row_starts) == 0:
        projection = _project_bits(catalog, work, root, below, floor, deep)
    else:
        size = _list_companions(catalog, work, root, below, floor)
        projection = _pack(catalog, work, root, size) if deep and size > 1 else Projection(size, 0, size, 0.0)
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
    scan_cost = count * (12 + projection.row_length) + 2 * projection.words + below // 8
    if projection.vectors == projection.size and scan_cost > candidates * (3 + projection.words // 8):
        return False
    for local in range(below):
        work.local_tally[local] = 0
    for index in range(projection.words):
        word = work.masks[depth * projection.words + index]
        while word:
            row = index * 64 + lowest_bit(word)
            word &= word - 1
            for local in work.row_items[work.row_starts[row] : work.row_starts[row + 1]]:
                if local >= below:
                    break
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
def drop_relatives(catalog: Catalog, work: Workspace, item: int, first: int, last: int) -> int:
    """Remove `item`'s ancestors and descendants from candidates[first:last]; return the new end."""
    if len(catalog.ancestors) == 0:
        return last
    top = first
    for slot in range(first, last):
        work.candidates[top], work.counts[top] = work.candidates[slot], work.counts[slot]
        top += not related(catalog, item, work.rank_of[work.candidates[slot]])
    return top


@inline
def swap(work: Workspace, slot: int, other: int) -> None:
    work.candidates[slot], work.candidates[other] = work.candidates[other], work.candidates[slot]
    work.counts[slot], work.counts[other] = work.counts[other], work.counts[slot]
