"""Rules found antecedent first, for questions that need far fewer itemsets than the support alone would give.

Each antecedent carries the consequent items that could still make a wanted rule with it or a longer one, and is
dropped with the last of them. Constraints, redundancy and a rising top-k bar all prune this way.
"""

from typing import NamedTuple

from dbmine.kernels.bits import count_common
from dbmine.kernels.catalog import ANTECEDENT, CONSEQUENT, Catalog, Scratch, count_holders, related, unite
from dbmine.kernels.compiler import Array, helper, inline, kernel
from dbmine.kernels.fisher import significant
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

MAX_ANTECEDENT = 62  # The redundancy test holds an antecedent's subsets in the bits of one integer.


class Quest(NamedTuple):
    catalog: Catalog
    limits: Thresholds
    loosest_levels: Array  # For each length, the guard's loosest bound at that length or more.
    bar: Bar
    shortest: int  # This pass emits rules of `shortest` to `longest` items.
    longest: int
    cut_short: Array  # Set when a longer rule might still be wanted.


@inline
def _could_be_wanted(quest: Quest, k: int, b: int, length: int) -> bool:
    """Whether a rule of count k and confidence 1 would be wanted. With b = 0, for any consequent."""
    limits, n = quest.limits, quest.limits.baskets
    if b == 0:
        # Lift is highest for the rarest consequent allowed; leverage for one of k baskets, up to half of them.
        half = min(k, (n + 1) // 2)
        if quest.bar.measure == BY_LIFT:
            rarest = limits.floors[length]
            if not reaches(quest.bar, rarest, rarest, rarest, n, length):
                return False
        elif quest.bar.measure == BY_LEVERAGE:
            if len(quest.bar.heap) and leverage(half, half, half, n) < quest.bar.heap[0, 0]:
                return False
        elif not reaches(quest.bar, k, k, k, n, length):
            return False
        return leverage(half, half, half, n) >= limits.min_interest
    return (
        reaches(quest.bar, k, k, b, n, length)
        and lift(k, k, b, n) >= limits.min_lift
        and leverage(k, k, b, n) >= limits.min_interest
    )


@inline
def _alive(quest: Quest, k: int, b: int, length: int) -> bool:
    """Whether a consequent item of b baskets, k of them with the antecedent, can serve a rule this long or more."""
    limits = quest.limits
    if length >= len(limits.floors) or k < limits.floors[length]:
        return False
    if limits.max_consequent > 1:
        return _could_be_wanted(quest, k, 0, length)
    return _could_be_wanted(quest, k, b, length) and (
        not limits.guarded or significant(k, k, b, limits.baskets, quest.loosest_levels[length])
    )


@inline
def _least_count(quest: Quest, b: int, length: int, high: int) -> int:
    """The least count, up to `high`, at which such a consequent could be wanted."""
    low = quest.limits.floors[length]
    b = b if quest.limits.max_consequent == 1 else 0
    if _could_be_wanted(quest, low, b, length):
        return low
    while low < high:
        middle = (low + high) >> 1
        if _could_be_wanted(quest, middle, b, length):
            high = middle
        else:
            low = middle + 1
    return low


@helper
def _offer(quest: Quest, scratch: Scratch, sink: Sink, left: Array, right: Array, k: int, a: int, b: int) -> None:
    catalog, limits, length = quest.catalog, quest.limits, len(left) + len(right)
    if first_failure(limits, k, a, b, length) != PASSED:
        return
    if not (limits.non_redundant and redundant(catalog, limits, scratch, POSITIVE, left, right, k, a, b)):
        emit_rule(sink, catalog.codes, left, right, k, a, b)
        raise_bar(quest.bar, k, a, b, limits.baskets, length)


@helper
def _offer_wider(
    quest: Quest, work: Workspace, scratch: Scratch, sink: Sink, depth: int, a: int, first: int, last: int
) -> None:
    """Offer the consequents of several items from candidates[first:last]. The slots chosen sit after the path."""
    catalog, limits, n = quest.catalog, quest.limits, quest.limits.baskets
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
            k *= not related(catalog, right[index], right[size])
        if size and k:
            sink.state[VISITED] += 1
            k = count_holders(catalog, unite(left, right[: size + 1], scratch), scratch)
        # No consequent that includes this one can be rarer than k, and for lift none scores above n / a.
        if k >= limits.floors[length] and k / a >= limits.min_confidence and reaches(quest.bar, k, a, k, n, length):
            if size and length >= quest.shortest:
                b = count_holders(catalog, right[: size + 1], scratch)
                if reaches(quest.bar, k, a, b, n, length):
                    _offer(quest, scratch, sink, left, right[: size + 1], k, a, b)
            if size + 1 < limits.max_consequent and length < quest.longest:
                chosen[size] = slot
                size += 1
            else:
                quest.cut_short[0] |= size + 1 < limits.max_consequent and slot + 1 < last
        slot += 1


@inline
def _visit(quest: Quest, work: Workspace, scratch: Scratch, sink: Sink, depth: int, a: int) -> int:
    """Offer the path's rules, keep the consequents that longer paths may use, and return the count they need."""
    catalog, limits, frame = quest.catalog, quest.limits, work.frames[depth]
    first, length, floor = frame[0], depth + 2, catalog.baskets + 1
    sink.state[VISITED] += 1
    if limits.max_consequent > 1 and length < quest.longest:
        _offer_wider(quest, work, scratch, sink, depth, a, first, frame[1])
    top = first
    for slot in range(first, frame[1]):
        local, k = work.candidates[slot], work.counts[slot]
        work.spare[0] = work.rank_of[local]
        b = catalog.counts[work.rank_of[local]]
        wanted = length >= quest.shortest and k >= limits.floors[length] and k / a >= limits.min_confidence
        if wanted and reaches(quest.bar, k, a, b, catalog.baskets, length):
            _offer(quest, scratch, sink, work.path[: depth + 1], work.spare[:1], k, a, b)
        perfected = limits.non_redundant and k == a and limits.max_consequent == 1
        if length == quest.longest and quest.cut_short[0]:
            continue
        if not perfected and _alive(quest, k, b, length + 1):
            work.candidates[top], work.counts[top] = local, k
            top += 1
            floor = _least_count(quest, b, length + 1, min(floor, k))
    if length == quest.longest:
        quest.cut_short[0] |= top > first
        top = first
    frame[1] = top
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
    for local in work.candidates[frame[0] : frame[1]]:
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
def _list_by_role(catalog: Catalog, work: Workspace, size: int, role: int, below: int, floor: int, top: int) -> int:
    for slot in range(size):
        item = work.rank_of[work.candidates[slot]]
        work.candidates[top], work.counts[top] = work.candidates[slot], work.counts[slot]
        top += (catalog.roles[item] & role != 0) and item < below and work.counts[slot] >= floor
    return top


@inline
def _search_root(quest: Quest, work: Workspace, scratch: Scratch, sink: Sink, root: int, floor: int) -> None:
    """Frames hold: the consequents' start and end, the extensions' start, next slot and end, and the path's count."""
    catalog, items = quest.catalog, len(quest.catalog.counts)
    projection = project(catalog, work, root, items, floor, quest.longest > 2)
    size = drop_relatives(catalog, work, root, 0, projection.size)
    depth, slot, scanned, a = 0, 0, False, catalog.counts[root]
    work.path[0] = root
    frame = work.frames[0]
    frame[0], frame[1] = size, _list_by_role(catalog, work, size, CONSEQUENT, items, floor, size)
    while running(sink):
        frame = work.frames[depth]
        floor = _visit(quest, work, scratch, sink, depth, a)
        top = start = frame[1]
        if frame[0] < start and size > 1:
            if depth:
                top = keep_frequent(work, projection, depth, scanned, work.frames[depth - 1, 2], slot, top, floor)
                top = drop_relatives(catalog, work, work.path[depth], start, top)
            else:
                top = _list_by_role(catalog, work, size, ANTECEDENT, root, floor, top)
            top = _keep_useful(work, projection, depth, start, top, floor)
        frame[2], frame[3], frame[4], frame[5] = start, start, top, a
        while True:
            while depth >= 0 and work.frames[depth, 3] == work.frames[depth, 4]:
                depth -= 1
            if depth < 0:
                return
            frame = work.frames[depth]
            slot = frame[3]
            frame[3] += 1
            a = work.counts[slot]
            # An item that narrows nothing makes every rule below it redundant.
            if not (quest.limits.non_redundant and a == frame[5]):
                break
        if depth + 1 == MAX_ANTECEDENT or not has_room(work, projection, depth, frame[4]):
            sink.state[STATUS] = TOO_DEEP
            return
        depth += 1
        local, top = work.candidates[slot], frame[4]
        work.path[depth] = work.rank_of[local]
        descend(work, projection, depth, local)
        scanned = scan_if_cheaper(work, projection, depth, a, frame[1] - frame[0] + slot - frame[2], projection.size)
        for other in work.candidates[frame[0] : frame[1]]:
            if not related(catalog, work.path[depth], work.rank_of[other]):
                work.candidates[top], work.counts[top] = other, count_with(work, projection, depth, scanned, other)
                top += work.counts[top] >= quest.limits.floors[depth + 2]
        work.frames[depth, 0], work.frames[depth, 1] = frame[4], top


@kernel
def search_rules(quest: Quest, work: Workspace, scratch: Scratch, sink: Sink, first: int, last: int) -> None:
    """Find the rules whose antecedent's rarest item is in [first, last)."""
    catalog = quest.catalog
    for root in range(first, last):
        count = catalog.counts[root]
        if running(sink) and catalog.roles[root] & ANTECEDENT:
            floor = _least_count(quest, 0, quest.shortest, count + 1)
            if floor <= count:
                _search_root(quest, work, scratch, sink, root, floor)
