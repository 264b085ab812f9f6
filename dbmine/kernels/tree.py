"""Frequent itemsets, grown by Eclat into a prefix tree that later steps walk and look up."""

from typing import NamedTuple

from dbmine.kernels.catalog import Catalog
from dbmine.kernels.compiler import Array, inline, kernel
from dbmine.kernels.projection import Workspace, descend, drop_relatives, keep_frequent, project, scan_if_cheaper
from dbmine.kernels.sink import COUNT, LEFT, LEFT_SIZE, ROWS, Sink, reserve, running

# Columns of a node. Siblings lie together in rank order, CHILDREN rows after their parent.
ITEM, SUPPORT, CHILDREN, FANOUT = range(4)
NODE_WIDTH = 4

# An itemset's subsets are grown before it, so no tree that fits in memory is this deep.
MAX_DEPTH = 48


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
def _add_children(sink: Sink, work: Workspace, parent: int, first: int, last: int) -> int:
    node = sink.state[ROWS]
    if reserve(sink, last - first, 0, 0):
        sink.rows[parent, CHILDREN], sink.rows[parent, FANOUT] = node - parent, last - first
        for slot in range(first, last):
            row = sink.rows[node + slot - first]
            row[ITEM], row[SUPPORT] = work.rank_of[work.candidates[slot]], work.counts[slot]
            row[CHILDREN] = row[FANOUT] = 0
        sink.state[ROWS] += last - first
    return node


@inline
def _grow_root(catalog: Catalog, work: Workspace, floors: Array, sink: Sink, root: int, node: int) -> None:
    longest = len(floors) - 1
    projection = project(catalog, work, root, root, floors[2], longest > 2)
    # The list in hand is candidates[first:last]; its nodes start at `node`. Each is extended by those before it.
    first, slot, depth = 0, 1, 1
    last = drop_relatives(catalog, work, root, 0, projection.size)
    node = _add_children(sink, work, node, first, last)
    while longest > 2 and running(sink):
        if slot >= last:
            depth -= 1
            if depth == 0:
                return
            frame = work.frames[depth]
            first, last, slot, node = frame[0], frame[1], frame[2], frame[3]
            continue
        local, count, floor = work.candidates[slot], work.counts[slot], floors[depth + 2]
        slot += 1
        if count < floor:
            continue
        descend(work, projection, depth, local)
        scanned = scan_if_cheaper(work, projection, depth, count, slot - 1 - first, local)
        top = keep_frequent(work, projection, depth, scanned, first, slot - 1, last, floor)
        top = drop_relatives(catalog, work, work.rank_of[local], last, top)
        children = _add_children(sink, work, node + slot - 1 - first, last, top)
        if top - last > 1 and depth + 2 < longest:
            frame = work.frames[depth]
            frame[0], frame[1], frame[2], frame[3] = first, last, slot, node
            first, last, slot, node = last, top, last + 1, children
            depth += 1


@kernel
def grow(catalog: Catalog, floors: Array, sizes: Array, work: Workspace, sink: Sink, first: int, last: int) -> None:
    """Grow the itemsets whose last-ranked item is in [first, last) and has a role. Length n needs floors[n]."""
    for root in range(first, last):
        node = sink.state[ROWS]
        if not reserve(sink, 1, 0, 0):
            return
        row = sink.rows[node]
        row[ITEM], row[SUPPORT], row[CHILDREN], row[FANOUT] = root, catalog.counts[root], 0, 0
        sink.state[ROWS] += 1
        if len(floors) > 2 and catalog.counts[root] >= floors[2] and catalog.roles[root]:
            _grow_root(catalog, work, floors, sink, root, node)
        sizes[root] = sink.state[ROWS] - node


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
    """Write each node as a sorted list, by inserting its item into the list written for its parent."""
    state, written_at = sink.state, walk.memo
    for root in range(first, last):
        depth = enter(tree, walk, 0, tree.roots[root])
        while reserve(sink, 1, depth + 1, 0):
            code, place = codes[walk.path[depth]], 0
            written_at[depth + 1] = state[LEFT]
            shorter, longer = sink.left[written_at[depth] :], sink.left[state[LEFT] :]
            for index in range(depth):
                other = shorter[index]
                longer[index + (other > code)] = other
                place += other < code
            longer[place] = code
            sink.rows[state[ROWS], LEFT_SIZE] = depth + 1
            sink.rows[state[ROWS], COUNT] = tree.nodes[walk.nodes[depth], SUPPORT]
            state[LEFT] += depth + 1
            state[ROWS] += 1
            depth = advance(tree, walk, depth)
            if depth == 0:
                break
