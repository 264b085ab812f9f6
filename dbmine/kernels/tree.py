"""Frequent itemsets, grown by Eclat: as sorted lists, or into a prefix tree that later steps walk and look up."""

from typing import NamedTuple

from dbmine.kernels.compiler import Array, inline, kernel
from dbmine.kernels.lanes import HIGHEST, LANES, LOWEST, clamp, load, repeat, store
from dbmine.kernels.projection import (
    Projection,
    Workspace,
    descend,
    drop_relatives,
    keep_frequent,
    list_local,
    project,
    push_tallied,
    scan_if_cheaper,
)
from dbmine.kernels.sink import COUNT, LEFT, LEFT_SIZE, ROWS, Sink, reserve, running
from dbmine.kernels.tidsets import Tidsets

# Columns of a node. Siblings lie together in rank order, CHILDREN rows after their parent.
ITEM, SUPPORT, CHILDREN, FANOUT = range(4)
NODE_WIDTH = 4

# An itemset's subsets are grown before it, so no tree that fits in memory is this deep.
MAX_DEPTH = 48


# A frame saves the variables of these names while the search goes deeper.
FIRST, LAST, SLOT, PLACE, LEVEL, WHOLE = range(6)


class Tree(NamedTuple):
    """A path runs from an itemset's rarest item to its most frequent."""

    nodes: Array
    roots: Array  # The node of each single item.


class Walk(NamedTuple):
    """The state of a depth-first walk: the node and item at each depth, and room for the walker's own use."""

    nodes: Array
    path: Array
    memo: Array
    left: Array
    right: Array


@inline
def _add_list(sink: Sink, parent: int, length: int, code: int, count: int) -> None:
    """Write the sorted list of `length` codes at sink.left[parent] again, with `code` in its place."""
    state, left, first = sink.state, sink.left, 0
    while first <= length:
        before = load(left, parent + first - 1, 1 - first, length + 1 - first, repeat(LOWEST))
        after = load(left, parent + first, 0, length - first, repeat(HIGHEST))
        store(left, state[LEFT] + first, clamp(repeat(code), before, after))
        first += LANES
    sink.rows[state[ROWS], LEFT_SIZE], sink.rows[state[ROWS], COUNT] = length + 1, count
    state[LEFT] += length + 1
    state[ROWS] += 1


@inline
def _add_children(
    tidsets: Tidsets, work: Workspace, sink: Sink, listing: bool, parent: int, length: int, first: int, last: int
) -> int:
    """Extend the itemset of `length` items written at `parent` by each of candidates[first:last]; return where."""
    place, size = sink.state[LEFT if listing else ROWS], last - first
    if not reserve(sink, size, listing * (size * (length + 1) + LANES), 0):
        return place
    if listing:
        for slot in range(first, last):
            _add_list(sink, parent, length, tidsets.codes[work.rank_of[work.candidates[slot]]], work.counts[slot])
        return place
    if length:
        sink.rows[parent, CHILDREN], sink.rows[parent, FANOUT] = place - parent, size
    for slot in range(first, last):
        row = sink.rows[place + slot - first]
        row[ITEM], row[SUPPORT] = work.rank_of[work.candidates[slot]], work.counts[slot]
        row[CHILDREN] = row[FANOUT] = 0
    sink.state[ROWS] += size
    return place


@inline
def _extend(
    tidsets: Tidsets, work: Workspace, projection: Projection, level: int, first: int, slot: int, top: int, floor: int
) -> int:
    """Push those of candidates[first:slot] that go with candidates[slot], whose mask is put at `level`."""
    local = work.candidates[slot]
    descend(work, projection, level, local)
    scanned = scan_if_cheaper(work, projection, level, work.counts[slot], slot - first, local)
    if scanned and len(tidsets.ancestors) == 0:  # Then whatever reaches the floor is a candidate.
        return push_tallied(work, work.local_tally, local, top, floor)
    return keep_frequent(work, projection, level, scanned, first, slot, top, floor)


@inline
def _copy_frequent(work: Workspace, first: int, last: int, top: int, floor: int) -> int:
    for slot in range(first, last):
        work.candidates[top], work.counts[top] = work.candidates[slot], work.counts[slot]
        top += work.counts[slot] >= floor
    return top


@inline
def _grow_root(
    tidsets: Tidsets, work: Workspace, floors: Array, sink: Sink, listing: bool, root: int, place: int
) -> None:
    longest = len(floors) - 1
    projection = project(tidsets, work, root, root, floors[2], longest > 2)
    # The list in hand is candidates[first:last], written from `place` on. Each is extended by those before it.
    # Their parent has `depth` items and `whole` baskets, and its mask is at `level`.
    first, slot, depth, level, whole = 0, 1, 1, 0, -1
    last = drop_relatives(tidsets, work, root, 0, projection.size)
    place = _add_children(tidsets, work, sink, listing, place, 1, first, last)
    while longest > 2 and running(sink):
        if slot >= last:
            depth -= 1
            if depth == 0:
                return
            frame = work.frames[depth]
            first, last, slot = frame[FIRST], frame[LAST], frame[SLOT]
            place, level, whole = frame[PLACE], frame[LEVEL], frame[WHOLE]
            continue
        count, floor = work.counts[slot], floors[depth + 2]
        slot += 1
        if count < floor:
            continue
        narrows = count != whole  # An item in all of its parent's baskets changes no count.
        if narrows:
            top = _extend(tidsets, work, projection, level + 1, first, slot - 1, last, floor)
        else:
            top = _copy_frequent(work, first, slot - 1, last, floor)
        top = drop_relatives(tidsets, work, work.rank_of[work.candidates[slot - 1]], last, top)
        if top == last:
            continue
        parent = place + (slot - 1 - first) * (depth + 1 if listing else 1)
        children = _add_children(tidsets, work, sink, listing, parent, depth + 1, last, top)
        if top - last > 1 and depth + 2 < longest:
            frame = work.frames[depth]
            frame[FIRST], frame[LAST], frame[SLOT] = first, last, slot
            frame[PLACE], frame[LEVEL], frame[WHOLE] = place, level, whole
            first, last, slot, place, level, whole = last, top, last + 1, children, level + narrows, count
            depth += 1


@kernel
def grow(
    tidsets: Tidsets, floors: Array, listing: bool, sizes: Array, work: Workspace, sink: Sink, first: int, last: int
) -> None:
    """Grow the itemsets whose last-ranked item is in [first, last) and has a role. Length n needs floors[n]."""
    for root in range(first, last):
        rows = sink.state[ROWS]
        list_local(work, 0, root, tidsets.counts[root])
        place = _add_children(tidsets, work, sink, listing, 0, 0, 0, 1)
        if not running(sink):
            return
        if len(floors) > 2 and tidsets.counts[root] >= floors[2] and tidsets.roles[root]:
            _grow_root(tidsets, work, floors, sink, listing, root, place)
        sizes[root] = sink.state[ROWS] - rows


@inline
def child(tree: Tree, parent: int, item: int) -> int:
    """The node for `parent` plus `item`, which must be in the tree. The empty itemset is node -1."""
    if parent < 0:
        return tree.roots[item]
    node, size = parent + tree.nodes[parent, CHILDREN], tree.nodes[parent, FANOUT]
    while size > 1:
        half = size >> 1
        node += half * (tree.nodes[node + half, ITEM] <= item)
        size -= half
    return node


@inline
def enter(tree: Tree, walk: Walk, depth: int, node: int) -> int:
    walk.nodes[depth] = node
    walk.path[depth] = tree.nodes[node, ITEM]
    return depth


@inline
def advance(tree: Tree, walk: Walk, depth: int) -> int:
    """Step to the next node in depth-first order and return its depth, or 0 when the root is done."""
    node = walk.nodes[depth]
    if tree.nodes[node, FANOUT]:
        return enter(tree, walk, depth + 1, node + tree.nodes[node, CHILDREN])
    while depth > 0:
        parent = walk.nodes[depth - 1]
        if walk.nodes[depth] + 1 < parent + tree.nodes[parent, CHILDREN] + tree.nodes[parent, FANOUT]:
            return enter(tree, walk, depth, walk.nodes[depth] + 1)
        depth -= 1
    return 0


@kernel
def list_itemsets(tree: Tree, codes: Array, walk: Walk, sink: Sink, first: int, last: int) -> None:
    """Write each node as a sorted list, for a tree that was grown elsewhere."""
    written_at = walk.memo
    for root in range(first, last):
        depth = enter(tree, walk, 0, tree.roots[root])
        while reserve(sink, 1, depth + 1 + LANES, 0):
            written_at[depth + 1] = sink.state[LEFT]
            _add_list(sink, written_at[depth], depth, codes[walk.path[depth]], tree.nodes[walk.nodes[depth], SUPPORT])
            depth = advance(tree, walk, depth)
            if depth == 0:
                break
