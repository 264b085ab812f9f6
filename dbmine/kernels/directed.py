"""Rules found antecedent first, for questions that need far fewer itemsets than the support alone would give.

Each antecedent carries the consequent items that could still make a wanted rule with it or a longer one, and is
dropped with the last of them. Constraints, redundancy and a rising top-k bar all prune this way.
"""

from typing import NamedTuple

from dbmine.kernels.bits import count_common
from dbmine.kernels.compiler import Array, Counts, helper, inline, kernel
from dbmine.kernels.projection import (
    Projection,
    Workspace,
    count_with,
    descend,
    drop_relatives,
    has_room,
    keep_frequent,
    project,
    scan_if_cheaper,
)
from dbmine.kernels.ranking import BY_LEVERAGE, BY_LIFT, Bar, raise_bar, reaches
from dbmine.kernels.sink import STATUS, TOO_DEEP, VISITED, Sink, emit_rule, running
from dbmine.kernels.thresholds import PASSED, POSITIVE, Thresholds, first_failure, leverage, lift, redundant
from dbmine.kernels.tidsets import ANTECEDENT, CONSEQUENT, Scratch, Tidsets, count_holders, related, unite

MAX_ANTECEDENT = 62  # The redundancy test holds an antecedent's subsets in the bits of one integer.


# A frame describes one depth: its live consequents, the items that may extend its antecedent, and that one's count.
CONSEQUENTS, CONSEQUENTS_END, EXTENSIONS, NEXT, EXTENSIONS_END, COUNT = range(6)


class RuleSearch(NamedTuple):
    tidsets: Tidsets
    limits: Thresholds
    bar: Bar
    shortest: int  # This pass emits rules of `shortest` to `longest` items.
    longest: int
    cut_short: Array  # Set when a longer rule might still be wanted.


@inline
def _could_be_wanted(search: RuleSearch, k: int, b: int, length: int) -> bool:
    """Whether a rule of count k and confidence 1 would be wanted. With b = 0, for any consequent."""
    limits, n = search.limits, search.limits.baskets
    if b == 0:
        # Lift is highest for the rarest consequent allowed; leverage for one of k baskets, up to half of them.
        half = min(k, (n + 1) // 2)
        if search.bar.measure == BY_LIFT:
            rarest = limits.floors[length]
            if not reaches(search.bar, rarest, rarest, rarest, n, length):
                return False
        elif search.bar.measure == BY_LEVERAGE:
            if len(search.bar.heap) and leverage(half, half, half, n) < search.bar.heap[0, 0]:
                return False
        elif not reaches(search.bar, k, k, k, n, length):
            return False
        return leverage(half, half, half, n) >= limits.min_interest
    return (
        reaches(search.bar, k, k, b, n, length)
        and lift(k, k, b, n) >= limits.min_lift
        and leverage(k, k, b, n) >= limits.min_interest
    )


@inline
def _alive(search: RuleSearch, k: int, b: int, length: int) -> bool:
    """Whether a consequent item of b baskets, k of them with the antecedent, can serve a rule this long or more."""
    limits = search.limits
    if length >= len(limits.floors) or k < limits.floors[length]:
        return False
    return _could_be_wanted(search, k, b if limits.max_consequent == 1 else 0, length)


@inline
def _least_count(search: RuleSearch, b: int, length: int, high: int) -> int:
    """The least count, up to `high`, at which such a consequent could be wanted."""
    low = search.limits.floors[length]
    b = b if search.limits.max_consequent == 1 else 0
    if _could_be_wanted(search, low, b, length):
        return low
    while low < high:
        middle = (low + high) >> 1
        if _could_be_wanted(search, middle, b, length):
            high = middle
        else:
            low = middle + 1
    return low


@helper
def _offer(search: RuleSearch, scratch: Scratch, sink: Sink, left: Array, right: Array, counts: Counts) -> None:
    k, a, b = counts
    tidsets, limits, length = search.tidsets, search.limits, len(left) + len(right)
    if first_failure(limits, counts) != PASSED:
        return
    if not (limits.non_redundant and redundant(tidsets, limits, scratch, POSITIVE, left, right, counts)):
        emit_rule(sink, tidsets.codes, left, right, counts)
        raise_bar(search.bar, k, a, b, limits.baskets, length)


@helper
def _offer_wider(
    search: RuleSearch, work: Workspace, scratch: Scratch, sink: Sink, depth: int, a: int, first: int, last: int
) -> None:
    """Offer the consequents of several items from candidates[first:last]. The slots chosen sit after the path."""
    tidsets, limits, n = search.tidsets, search.limits, search.limits.baskets
    left, chosen, right = work.path[: depth + 1], work.path[depth + 1 :], work.spare
    size, slot = 0, first
    while running(sink) and (size or slot < last):
        if slot == last:
            size -= 1
            slot = chosen[size] + 1
            continue
        right[size] = work.rank_of[work.candidates[slot]]
        length, k = depth + size + 2, work.counts[slot]
        for index in range(size):
            k *= not related(tidsets, right[index], right[size])
        if size and k:
            sink.state[VISITED] += 1
            k = count_holders(tidsets, unite(left, right[: size + 1], scratch), scratch)
        # No consequent that includes this one can be rarer than k, and for lift none scores above n / a.
        if k >= limits.floors[length] and k / a >= limits.min_confidence and reaches(search.bar, k, a, k, n, length):
            if size and length >= search.shortest:
                b = count_holders(tidsets, right[: size + 1], scratch)
                if reaches(search.bar, k, a, b, n, length):
                    _offer(search, scratch, sink, left, right[: size + 1], (k, a, b))
            if size + 1 < limits.max_consequent and length < search.longest:
                chosen[size] = slot
                size += 1
            else:
                search.cut_short[0] |= size + 1 < limits.max_consequent and slot + 1 < last
        slot += 1


@inline
def _visit(search: RuleSearch, work: Workspace, scratch: Scratch, sink: Sink, depth: int, a: int) -> int:
    """Offer the path's rules, keep the consequents that longer paths may use, and return the count they need."""
    tidsets, limits, frame = search.tidsets, search.limits, work.frames[depth]
    first, length, floor = frame[CONSEQUENTS], depth + 2, tidsets.baskets + 1
    sink.state[VISITED] += 1
    if limits.max_consequent > 1 and length < search.longest:
        _offer_wider(search, work, scratch, sink, depth, a, first, frame[CONSEQUENTS_END])
    top = first
    for slot in range(first, frame[CONSEQUENTS_END]):
        local, k = work.candidates[slot], work.counts[slot]
        work.spare[0] = work.rank_of[local]
        b = tidsets.counts[work.rank_of[local]]
        wanted = length >= search.shortest and k >= limits.floors[length] and k / a >= limits.min_confidence
        if wanted and reaches(search.bar, k, a, b, tidsets.baskets, length):
            _offer(search, scratch, sink, work.path[: depth + 1], work.spare[:1], (k, a, b))
        perfected = limits.non_redundant and k == a and limits.max_consequent == 1
        if length == search.longest and search.cut_short[0]:
            continue
        if not perfected and _alive(search, k, b, length + 1):
            work.candidates[top], work.counts[top] = local, k
            top += 1
            floor = _least_count(search, b, length + 1, min(floor, k))
    if length == search.longest:
        search.cut_short[0] |= top > first
        top = first
    frame[CONSEQUENTS_END] = top
    return floor


@inline
def _keep_useful(work: Workspace, projection: Projection, depth: int, first: int, last: int, floor: int) -> int:
    """Keep the extensions that reach `floor` among the baskets holding some live consequent."""
    words, frame = projection.words, work.frames[depth]
    if projection.vectors < projection.size:
        return last
    live, mask = work.masks[(depth + 1) * words : (depth + 2) * words], work.masks[depth * words :]
    for word in range(len(live)):
        live[word] = 0
    for local in work.candidates[frame[CONSEQUENTS] : frame[CONSEQUENTS_END]]:
        vector = work.bits[local * words :]
        for word in range(len(live)):
            live[word] |= vector[word] & mask[word]
    top = first
    for slot in range(first, last):
        local = work.candidates[slot]
        work.candidates[top], work.counts[top] = local, work.counts[slot]
        top += count_common(live, 0, work.bits, local * words, words) >= floor
    return top


@inline
def _list_by_role(tidsets: Tidsets, work: Workspace, size: int, role: int, below: int, floor: int, top: int) -> int:
    for slot in range(size):
        item = work.rank_of[work.candidates[slot]]
        work.candidates[top], work.counts[top] = work.candidates[slot], work.counts[slot]
        top += (tidsets.roles[item] & role != 0) and item < below and work.counts[slot] >= floor
    return top


@inline
def _search_root(search: RuleSearch, work: Workspace, scratch: Scratch, sink: Sink, root: int, floor: int) -> None:
    tidsets, items = search.tidsets, len(search.tidsets.counts)
    projection = project(tidsets, work, root, items, floor, search.longest > 2)
    size = drop_relatives(tidsets, work, root, 0, projection.size)
    depth, slot, scanned, a = 0, 0, False, tidsets.counts[root]
    work.path[0] = root
    frame = work.frames[0]
    frame[CONSEQUENTS] = size
    frame[CONSEQUENTS_END] = _list_by_role(tidsets, work, size, CONSEQUENT, items, floor, size)
    while running(sink):
        frame = work.frames[depth]
        floor = _visit(search, work, scratch, sink, depth, a)
        top = start = frame[CONSEQUENTS_END]
        if frame[CONSEQUENTS] < start and size > 1:
            if depth:
                siblings = work.frames[depth - 1, EXTENSIONS]
                top = keep_frequent(work, projection, depth, scanned, siblings, slot, top, floor)
                top = drop_relatives(tidsets, work, work.path[depth], start, top)
            else:
                top = _list_by_role(tidsets, work, size, ANTECEDENT, root, floor, top)
            top = _keep_useful(work, projection, depth, start, top, floor)
        frame[EXTENSIONS], frame[NEXT], frame[EXTENSIONS_END], frame[COUNT] = start, start, top, a
        while True:
            while depth >= 0 and work.frames[depth, NEXT] == work.frames[depth, EXTENSIONS_END]:
                depth -= 1
            if depth < 0:
                return
            frame = work.frames[depth]
            slot = frame[NEXT]
            frame[NEXT] += 1
            a = work.counts[slot]
            # An item that narrows nothing makes every rule below it redundant.
            if not (search.limits.non_redundant and a == frame[COUNT]):
                break
        if depth + 1 == MAX_ANTECEDENT or not has_room(work, projection, depth, frame[EXTENSIONS_END]):
            sink.state[STATUS] = TOO_DEEP
            return
        depth += 1
        local, top = work.candidates[slot], frame[EXTENSIONS_END]
        work.path[depth] = work.rank_of[local]
        descend(work, projection, depth, local)
        to_count = frame[CONSEQUENTS_END] - frame[CONSEQUENTS] + slot - frame[EXTENSIONS]
        scanned = scan_if_cheaper(work, projection, depth, a, to_count, projection.size)
        for other in work.candidates[frame[CONSEQUENTS] : frame[CONSEQUENTS_END]]:
            if not related(tidsets, work.path[depth], work.rank_of[other]):
                work.candidates[top], work.counts[top] = other, count_with(work, projection, depth, scanned, other)
                top += work.counts[top] >= search.limits.floors[depth + 2]
        work.frames[depth, CONSEQUENTS], work.frames[depth, CONSEQUENTS_END] = frame[EXTENSIONS_END], top


@kernel
def search_rules(search: RuleSearch, work: Workspace, scratch: Scratch, sink: Sink, first: int, last: int) -> None:
    """Find the rules whose antecedent's rarest item is in [first, last)."""
    tidsets = search.tidsets
    for root in range(first, last):
        count = tidsets.counts[root]
        if running(sink) and tidsets.roles[root] & ANTECEDENT:
            floor = _least_count(search, 0, search.shortest, count + 1)
            if floor <= count:
                _search_root(search, work, scratch, sink, root, floor)
