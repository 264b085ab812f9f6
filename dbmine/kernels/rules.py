"""Rules from a tree of frequent itemsets."""

from dbmine.kernels.compiler import Array, helper, inline, kernel
from dbmine.kernels.sink import Sink, emit_rule, running
from dbmine.kernels.thresholds import PASSED, Thresholds, first_failure
from dbmine.kernels.tree import MAX_DEPTH, SUPPORT, Tree, Walk, advance, child, enter


@inline
def split(walk: Walk, length: int, consequent: int) -> int:
    """Deal the path into walk.left and walk.right by the bits of `consequent`; return the left's size."""
    left = right = 0
    for index in range(length):
        walk.left[left] = walk.right[right] = walk.path[index]
        chosen = consequent >> index & 1
        left += 1 - chosen
        right += chosen
    return left


@inline
def _support(tree: Tree, node: int, items: Array) -> int:
    for item in items:
        node = child(tree, node, item)
    return tree.nodes[node, SUPPORT]


@helper
def _widen(tree: Tree, codes: Array, limits: Thresholds, walk: Walk, sink: Sink, length: int, confident: int) -> None:
    """Emit the rules with several consequents. Each of those must be `confident` alone, a bit per position."""
    count = tree.nodes[walk.nodes[length - 1], SUPPORT]
    consequent, size, index = 0, 0, length - 1
    while running(sink):
        if index < 0:
            if size == 0:
                return
            index = 0
            while not consequent >> index & 1:
                index += 1
            consequent ^= 1 << index
            size -= 1
        elif confident >> index & 1:
            wider = consequent | 1 << index
            promising = True
            if size:
                left = walk.left[: split(walk, length, wider)]
                # The items before the first consequent are a prefix of the path, whose node is known.
                left_count = _support(tree, walk.nodes[index - 1] if index else -1, left[index:])
                promising = count / left_count >= limits.min_confidence
                if promising:
                    right = walk.right[: size + 1]
                    right_count = _support(tree, -1, right)
                    if first_failure(limits, count, left_count, right_count, length) == PASSED:
                        emit_rule(sink, codes, left, right, count, left_count, right_count)
            if promising and size + 1 < min(limits.max_consequent, length - 1):
                consequent = wider
                size += 1
        index -= 1


@kernel
def derive_rules(tree: Tree, codes: Array, limits: Thresholds, walk: Walk, sink: Sink, first: int, last: int) -> None:
    # memo[depth * MAX_DEPTH + i] is the node of the path without its i-th item: one step from its parent's.
    without = walk.memo
    for root in range(first, last):
        without[0] = -1
        depth = advance(tree, walk, enter(tree, walk, 0, tree.roots[root]))
        while depth and running(sink):
            length, row, confident = depth + 1, depth * MAX_DEPTH, 0
            count = tree.nodes[walk.nodes[depth], SUPPORT]
            for index in range(depth):
                without[row + index] = child(tree, without[row - MAX_DEPTH + index], walk.path[depth])
            without[row + depth] = walk.nodes[depth - 1]
            for index in range(length):
                left_count = tree.nodes[without[row + index], SUPPORT]
                if count / left_count < limits.min_confidence:
                    continue
                confident |= 1 << index
                right_count = tree.nodes[tree.roots[walk.path[index]], SUPPORT]
                if first_failure(limits, count, left_count, right_count, length) == PASSED:
                    split(walk, length, 1 << index)
                    emit_rule(sink, codes, walk.left[:depth], walk.right[:1], count, left_count, right_count)
            if limits.max_consequent > 1 and length > 2:
                _widen(tree, codes, limits, walk, sink, length, confident)
            depth = advance(tree, walk, depth)
