"""Closed and maximal itemsets, found directly.

A list holds every item that is frequent with the current itemset: first those that another branch adds, then
the tail that this one may. A branch ends as soon as one of the former is in all of its baskets.
"""

from typing import NamedTuple

from dbmine.kernels.bits import count_common, intersect
from dbmine.kernels.compiler import helper, inline, kernel
from dbmine.kernels.projection import (
    Projection,
    Workspace,
    count_with,
    descend,
    has_room,
    keep_frequent,
    project,
    scan_if_cheaper,
    swap,
)
from dbmine.kernels.sink import STATUS, TOO_DEEP, Sink, emit_itemset, running
from dbmine.kernels.tidsets import Tidsets, descends_from

# A frame describes the list at one depth: candidates[FIRST:LAST], whose tail goes on from NEXT, below a path of LENGTH.
FIRST, NEXT, LAST, LENGTH = range(4)


class Goal(NamedTuple):
    floor: int
    max_length: int
    maximal: bool


@helper
def _emit(tidsets: Tidsets, goal: Goal, work: Workspace, sink: Sink, length: int, count: int) -> None:
    """Emit the path, less the ancestors that it implies, unless a constraint bars it."""
    size = 0
    for item in work.path[:length]:
        implied = False
        if len(tidsets.ancestors):
            for other in work.path[:length]:
                implied |= descends_from(tidsets, other, item)
        if not implied:
            if tidsets.roles[item] == 0:
                return
            work.spare[size] = item
            size += 1
    if size <= goal.max_length:
        emit_itemset(sink, tidsets.codes, work.spare[:size], count)


@inline
def _absorb(work: Workspace, tail: int, last: int, count: int, length: int) -> tuple[int, int]:
    """Move tail items in all `count` baskets to the path and sort the rest, rarest first. Return both new ends."""
    top = tail
    for slot in range(tail, last):
        if work.counts[slot] == count:
            work.path[length] = work.rank_of[work.candidates[slot]]
            length += 1
            continue
        local, joint, place = work.candidates[slot], work.counts[slot], top
        while place > tail and work.counts[place - 1] > joint:
            work.candidates[place], work.counts[place] = work.candidates[place - 1], work.counts[place - 1]
            place -= 1
        work.candidates[place], work.counts[place] = local, joint
        top += 1
    return top, length


@inline
def _count_with_tail(work: Workspace, projection: Projection, depth: int, tail: int, last: int, floor: int) -> int:
    """Count the itemset with its whole tail, in the mask below `depth`, giving up under `floor`."""
    words, count = projection.words, 0
    descend(work, projection, depth + 1, work.candidates[tail])
    mask = work.masks[(depth + 1) * words : (depth + 2) * words]
    for local in work.candidates[tail + 1 : last]:
        count = count_common(mask, 0, work.bits, local * words, words)
        if count < floor:
            break
        intersect(mask, 0, mask, 0, work.bits, local * words, words)
    return count


@inline
def _visit(
    tidsets: Tidsets, goal: Goal, work: Workspace, sink: Sink, projection: Projection, depth: int, count: int
) -> bool:
    """Emit what the list in frames[depth] settles, and say whether its tail still needs searching."""
    frame = work.frames[depth]
    first, tail = frame[FIRST], frame[NEXT]
    last, length = _absorb(work, tail, frame[LAST], count, frame[LENGTH])
    frame[LAST], frame[LENGTH] = last, length
    if not goal.maximal or first == last:
        _emit(tidsets, goal, work, sink, length, count)
    elif last - tail > 1:
        whole = _count_with_tail(work, projection, depth, tail, last, goal.floor)
        if whole >= goal.floor:
            scanned = scan_if_cheaper(work, projection, depth + 1, whole, tail - first, projection.size)
            for local in work.candidates[first:tail]:
                if count_with(work, projection, depth + 1, scanned, local) >= goal.floor:
                    return False
            for slot in range(tail, last):
                work.path[length + slot - tail] = work.rank_of[work.candidates[slot]]
            _emit(tidsets, goal, work, sink, length + last - tail, whole)
            return False
    return tail < last and (length < goal.max_length or len(tidsets.ancestors) > 0)


@inline
def _branch(goal: Goal, work: Workspace, projection: Projection, depth: int, slot: int) -> bool:
    """Build the list for adding candidates[slot] in frames[depth], unless another branch covers it."""
    above, frame = work.frames[depth - 1], work.frames[depth]
    first, last, local, count = above[FIRST], above[LAST], work.candidates[slot], work.counts[slot]
    descend(work, projection, depth, local)
    scanned = scan_if_cheaper(work, projection, depth, count, last - first - 1, projection.size)
    tail = last
    for other in work.candidates[first:slot]:
        joint = count_with(work, projection, depth, scanned, other)
        if joint == count:
            return False
        work.candidates[tail] = other
        tail += joint >= goal.floor
    work.path[above[LENGTH]] = work.rank_of[local]
    frame[FIRST], frame[NEXT], frame[LENGTH] = last, tail, above[LENGTH] + 1
    frame[LAST] = keep_frequent(work, projection, depth, scanned, slot + 1, last, tail, goal.floor)
    return True


@kernel
def find_closed(tidsets: Tidsets, goal: Goal, work: Workspace, sink: Sink, first: int, last: int) -> None:
    for root in range(first, last):
        if not running(sink):
            return
        count = tidsets.counts[root]
        projection = project(tidsets, work, root, len(tidsets.counts), goal.floor, True)
        size, tail, covered = projection.size, 0, False
        for slot in range(size // 2):
            swap(work, slot, size - 1 - slot)
        while tail < size and work.rank_of[work.candidates[tail]] > root:
            covered |= work.counts[tail] == count
            tail += 1
        frame = work.frames[0]
        frame[FIRST], frame[NEXT], frame[LAST], frame[LENGTH] = 0, tail, size, 1
        work.path[0] = root
        depth, fresh = 0, not covered
        while running(sink) and not covered:
            if fresh and not _visit(tidsets, goal, work, sink, projection, depth, count):
                depth -= 1
            while depth >= 0 and work.frames[depth, NEXT] == work.frames[depth, LAST]:
                depth -= 1
            if depth < 0:
                break
            if not has_room(work, projection, depth, work.frames[depth, LAST]):
                sink.state[STATUS] = TOO_DEEP
                return
            slot = work.frames[depth, NEXT]
            work.frames[depth, NEXT] += 1
            count = work.counts[slot]
            fresh = _branch(goal, work, projection, depth + 1, slot)
            depth += fresh
