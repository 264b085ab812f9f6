"""The four objectives, and the exact Pareto front of a tree of itemsets."""

import math
from typing import NamedTuple

from dbmine.kernels.compiler import Array, inline, kernel
from dbmine.kernels.rules import allowed_sides
from dbmine.kernels.sink import VISITED, Sink, emit_rule, running
from dbmine.kernels.thresholds import PASSED, POSITIVE, Thresholds, first_failure, redundant
from dbmine.kernels.tidsets import Scratch, Tidsets
from dbmine.kernels.tree import SUPPORT, Tree, Walk, advance, child, enter

Point = tuple[float, float, float, float]


class FrontSearch(NamedTuple):
    tidsets: Tidsets
    tree: Tree
    limits: Thresholds
    weight: float  # Confidence's share in interestingness.
    clarities: Array  # Comprehensibility, by the rule's length and its consequent's.


class Rivals(NamedTuple):
    """Some points of real rules, the most recently useful first. What they dominate need not be emitted."""

    points: Array
    size: Array


@inline
def comprehensibility(right_size: int, length: int) -> float:
    # Rounding makes equal ratios of logarithms, such as ln 2 / ln 4 and ln 3 / ln 9, compare equal.
    return round(math.log1p(right_size) / math.log1p(length) * 1e12) / 1e12


@inline
def objectives(k: int, a: int, b: int, n: int, clarity: float, weight: float) -> Point:
    """Confidence, coverage, comprehensibility and interestingness; the last as one division, so that ties are exact."""
    return k / a, k / b, clarity, (weight * (k * n) + (1 - weight) * (a * (n - k))) / (a * n)


@kernel
def list_objectives(counts: Array, right_sizes: Array, lengths: Array, n: int, weight: float, points: Array) -> None:
    for row in range(len(points)):
        clarity = comprehensibility(right_sizes[row], lengths[row])
        point = objectives(counts[row, 0], counts[row, 1], counts[row, 2], n, clarity, weight)
        points[row, 0], points[row, 1], points[row, 2], points[row, 3] = point


@inline
def _at(rivals: Rivals, slot: int) -> Point:
    points = rivals.points
    return points[slot, 0], points[slot, 1], points[slot, 2], points[slot, 3]


@inline
def _put(rivals: Rivals, slot: int, point: Point) -> None:
    points = rivals.points
    points[slot, 0], points[slot, 1], points[slot, 2], points[slot, 3] = point


@inline
def _covers(point: Point, other: Point) -> bool:
    return (point[0] >= other[0]) & (point[1] >= other[1]) & (point[2] >= other[2]) & (point[3] >= other[3])


@inline
def _dominated(rivals: Rivals, point: Point) -> bool:
    for slot in range(rivals.size[0]):
        rival = _at(rivals, slot)
        if _covers(rival, point) and rival != point:
            _put(rivals, slot, _at(rivals, slot >> 1))
            _put(rivals, slot >> 1, rival)
            return True
    return False


@inline
def _admit(rivals: Rivals, point: Point) -> None:
    size = 0
    for slot in range(rivals.size[0]):
        rival = _at(rivals, slot)
        _put(rivals, size, rival)
        size += not _covers(point, rival)
    size = min(size, len(rivals.points) - 1)
    _put(rivals, size, point)
    rivals.size[0] = size + 1


@inline
def _split(walk: Walk, length: int, consequent: int) -> int:
    """Deal the path into walk.left and walk.right by the bits of `consequent`; return the left's size."""
    size = 0
    for index in range(length):
        walk.left[index - size] = walk.right[size] = walk.path[index]
        size += consequent >> index & 1
    return length - size


@kernel
def enumerate_front(
    search: FrontSearch, rivals: Rivals, walk: Walk, scratch: Scratch, sink: Sink, first: int, last: int
) -> None:
    """Emit every rule that no rule seen before it dominates: the front, and some that the caller must drop."""
    tidsets, tree, limits, weight, clarities = search
    subsets, n = walk.memo, tidsets.baskets  # subsets[s] is the node for the path's items at the bits of s.
    for root in range(first, last):
        subsets[0], subsets[1] = -1, tree.roots[root]
        depth = advance(tree, walk, enter(tree, walk, 0, tree.roots[root]))
        while depth and running(sink):
            length, whole = depth + 1, (2 << depth) - 1
            sink.state[VISITED] += whole
            for subset in range(1 << depth):
                subsets[subset | 1 << depth] = child(tree, subsets[subset], walk.path[depth])
            k = tree.nodes[walk.nodes[depth], SUPPORT]
            may_lead, may_follow = allowed_sides(tidsets, walk.path[:length])
            for consequent in range(1, whole):
                if consequent & ~may_follow or (whole ^ consequent) & ~may_lead:
                    continue
                size = 0
                for index in range(length):
                    size += consequent >> index & 1
                a, b = tree.nodes[subsets[whole ^ consequent], SUPPORT], tree.nodes[subsets[consequent], SUPPORT]
                point = objectives(k, a, b, n, clarities[length, size], weight)
                if size > limits.max_consequent or _dominated(rivals, point):
                    continue
                if first_failure(limits, (k, a, b)) != PASSED:
                    continue
                left, right = walk.left[: _split(walk, length, consequent)], walk.right[:size]
                if not (limits.non_redundant and redundant(tidsets, limits, scratch, POSITIVE, left, right, (k, a, b))):
                    _admit(rivals, point)
                    emit_rule(sink, tidsets.codes, left, right, (k, a, b))
            depth = advance(tree, walk, depth)
