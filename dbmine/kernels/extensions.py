"""Candidates for the guard: pairs, and rules one item longer than one that passed.

Most are ruled out here by upper bounds on their evidence. Whatever the strata, k baskets among n give at most
k ln(n / k) for being together, and a shortfall of d at most d * stretch(r), where no rate in a stratum is above r.
"""

import math
from typing import NamedTuple

from dbmine.kernels.compiler import Array, helper, inline, kernel
from dbmine.kernels.guard import TOGETHER, plain_evidence
from dbmine.kernels.listed import ABSENT
from dbmine.kernels.sink import ROWS, VISITED, Sink, reserve, running
from dbmine.kernels.tidsets import (
    ANTECEDENT,
    CONSEQUENT,
    Scratch,
    Tidsets,
    count_holders,
    count_marked,
    find_holders,
    mark_holders,
    related,
)

SLACK = 1 + 1e-9  # Rounding must not put a bound below the evidence that it bounds.


class Shares(NamedTuple):
    """Under GIVEN, each stratum's items with their counts there."""

    stratum_of: Array  # For each basket. Empty with no GIVEN.
    sizes: Array
    starts: Array
    items: Array
    counts: Array
    top_rates: Array  # For each item, its highest rate in a stratum where some basket lacks it.


class Growth(NamedTuple):
    tidsets: Tidsets
    shares: Shares
    restated: Array  # For each two columns of a wide table, whether no rule may hold both.
    sign: int
    level: float  # The evidence that a candidate needs.
    bar: float  # The evidence that it needs, or that a longer rule must be able to reach.
    is_last: bool
    joint_floor: int
    side_floor: int
    max_consequent: int
    live: int  # Items from this rank on are too rare.


class Tallies(NamedTuple):
    scratch: Scratch
    items: Array
    counts: Array  # By item; zero between uses.
    partners: Array  # The items that have a count.
    expected: Array  # By item.
    by_stratum: Array  # Zero between uses.


@inline
def most_together(k: int, n: int) -> float:
    best = min(float(k), n / math.e)
    return best * math.log(n / best) * SLACK if k else 0.0


@inline
def most_from_longer(sign: int, k: int, side: int) -> float:
    """The most evidence that an item can have when it is added to a side of this many baskets."""
    return most_together(k, side) + (0 if sign == TOGETHER else k)


@inline
def _stretch(rate: float) -> float:
    return (-math.log1p(-rate) / rate if 0 < rate < 1 else 1.0) * SLACK


@helper
def tally_partners(tidsets: Tidsets, items: Array, count: int, below: int, room: Tallies) -> int:
    """Count each item ranked before `below` among the `count` baskets with `items`; return how many are listed."""
    size, scratch = 0, room.scratch
    mask_cost = min(below, tidsets.dense) * tidsets.words // 8 + (
        tidsets.sparse_entries if below > tidsets.dense else 0
    )
    if len(tidsets.row_starts) == 0 or mask_cost < count * (8 + len(tidsets.row_items) // tidsets.baskets):
        mark_holders(tidsets, items, scratch)
        for item in range(below):
            room.counts[item] = count_marked(tidsets, scratch.mask, item) if tidsets.roles[item] else 0
            room.partners[size] = item
            size += room.counts[item] > 0
        return size
    for basket in scratch.holders[: find_holders(tidsets, items, scratch)]:
        for entry in range(tidsets.row_starts[basket], tidsets.row_starts[basket + 1]):
            item = tidsets.row_items[entry]
            if item >= below:
                break
            room.partners[size] = item
            size += room.counts[item] == 0
            room.counts[item] += 1
    return size


@inline
def clashes(tidsets: Tidsets, restated: Array, sign: int, condition: int, other: int) -> bool:
    """Two values of one column are apart trivially, and two of its ranges are together trivially."""
    column, other_column = tidsets.columns[condition], tidsets.columns[other]
    is_range = condition >= len(tidsets.starts) or tidsets.starts[condition] < 0
    if related(tidsets, condition, other) or (column == other_column and (sign != TOGETHER or is_range)):
        return True
    return len(restated) > 0 and column < 0 and other_column < 0 and restated[~column, ~other_column]


@helper
def _expect(growth: Growth, below: int, room: Tallies) -> None:
    """Under GIVEN, each earlier item's count with room.items[0], were they independent within strata."""
    shares, holders = growth.shares, room.scratch.holders[: find_holders(growth.tidsets, room.items[:1], room.scratch)]
    for other in range(below):
        room.expected[other] = 0.0
    for basket in holders:
        room.by_stratum[shares.stratum_of[basket]] += 1
    for basket in holders:
        stratum = shares.stratum_of[basket]
        rate, room.by_stratum[stratum] = room.by_stratum[stratum] / shares.sizes[stratum], 0
        for entry in range(shares.starts[stratum], shares.starts[stratum + 1] if rate else 0):
            if shares.items[entry] >= below:
                break
            room.expected[shares.items[entry]] += rate * shares.counts[entry]


@inline
def _may_pair(growth: Growth, room: Tallies, item: int, other: int) -> bool:
    tidsets, k = growth.tidsets, room.counts[other]
    a, b, roles, other_roles = tidsets.counts[item], tidsets.counts[other], tidsets.roles[item], tidsets.roles[other]
    if k < growth.joint_floor or b < growth.side_floor or not (roles and other_roles):
        return False
    if roles | other_roles != ANTECEDENT | CONSEQUENT:
        return False
    if len(growth.shares.stratum_of) == 0:
        if growth.sign * (k * tidsets.baskets - a * b) <= 0:
            return False
        most = growth.sign * plain_evidence(k, a, b, tidsets.baskets) * SLACK
    elif growth.sign == TOGETHER:
        most = most_together(k, tidsets.baskets)
    else:
        most = (room.expected[other] - k) * _stretch(max(growth.shares.top_rates[item], growth.shares.top_rates[other]))
    if most < growth.level or clashes(tidsets, growth.restated, growth.sign, item, other):
        return False
    return most >= growth.bar or (not growth.is_last and most_from_longer(growth.sign, k, max(a, b)) >= growth.bar)


@inline
def _may_fall_short(growth: Growth, item: int, other: int, top_stretch: float) -> bool:
    """Only a pair that is expected often enough can be missed by enough. A rarer `other` never does better."""
    a, b = growth.tidsets.counts[item], growth.tidsets.counts[other]
    most = b * growth.shares.top_rates[item] * top_stretch
    from_longer = 0.0 if growth.is_last else most_from_longer(growth.sign, a, max(a, b))
    return most >= growth.level and max(most, from_longer) >= growth.bar


@kernel
def propose_pairs(growth: Growth, room: Tallies, sink: Sink, first: int, last: int) -> None:
    """Write each pair once, with its commoner item as the consequent."""
    tidsets, rates = growth.tidsets, growth.shares.top_rates
    needs_joint = growth.sign == TOGETHER or growth.joint_floor > 0
    top_stretch = 1.0
    for rate in rates:
        top_stretch = max(top_stretch, _stretch(rate))
    for item in range(first, last):
        if not running(sink) or tidsets.counts[item] < growth.side_floor or not tidsets.roles[item]:
            continue
        below, room.items[0] = item, item
        if growth.sign != TOGETHER:
            below = 0
            while below < item and (tidsets.starts[below] < 0 or _may_fall_short(growth, item, below, top_stretch)):
                below += 1
            if below and len(growth.shares.stratum_of):
                _expect(growth, below, room)
        size = tally_partners(tidsets, room.items[:1], tidsets.counts[item], below, room) if below else 0
        for slot in range(size if needs_joint else below):
            other = room.partners[slot] if needs_joint else slot
            if other < below and _may_pair(growth, room, item, other) and reserve(sink, 1, 0, 0):
                sink.rows[sink.state[ROWS], 0], sink.rows[sink.state[ROWS], 1] = 2 * other + 1, 2 * item
                sink.state[ROWS] += 1
        for other in room.partners[:size]:
            room.counts[other] = 0


@inline
def _may_join(growth: Growth, parent: Array, items: Array, own: int, counts: Array, side: int, room: Tallies) -> bool:
    """Whether items[0] may join the side whose items follow it up to `own`. The other side's come after those."""
    tidsets, item, sign = growth.tidsets, items[0], growth.sign
    b, n, tallied = counts[0], counts[1 + side], room.counts[item]
    if tallied < (max(growth.joint_floor, 1) if sign == TOGETHER else growth.side_floor):
        return False
    if not tidsets.roles[item] >> side & 1:
        return False
    need, is_plain = max(growth.level, growth.bar if growth.is_last else 0.0), len(growth.shares.stratum_of) == 0
    # At best, the item's baskets on this side all hold the other side, or none do.
    if (
        is_plain
        and sign * plain_evidence(tallied if sign == TOGETHER else max(tallied + b - n, 0), tallied, b, n) * SLACK
        < need
    ):
        return False
    if sign == TOGETHER and most_together(tallied, n) < need:
        return False
    for gene in parent:
        if clashes(tidsets, growth.restated, sign, item, gene >> 1):
            return False
    other = count_holders(tidsets, items[:own] if sign == TOGETHER else items, room.scratch)
    k, a = (tallied, other) if sign == TOGETHER else (other, tallied)
    if a < growth.side_floor or k < growth.joint_floor or a == n:
        return False
    return not is_plain or sign * plain_evidence(k, a, b, n) * SLACK >= need


@kernel
def propose_longer(
    growth: Growth, parents: Array, counts: Array, room: Tallies, sink: Sink, first: int, last: int
) -> None:
    """Write each parent with each item that may join either of its sides."""
    tidsets, items, length = growth.tidsets, room.items[: parents.shape[1] + 1], parents.shape[1]
    for task in range(2 * first, 2 * last):
        parent, parent_counts, side = parents[task >> 1], counts[task >> 1], task & 1
        own, end = 1, length + 1
        for gene in parent:
            end -= gene & 1 != side
            items[own if gene & 1 == side else end] = gene >> 1
            own += gene & 1 == side
        most = most_from_longer(growth.sign, parent_counts[0], parent_counts[1 + side])
        if not running(sink) or (side and own > growth.max_consequent) or most < max(growth.level, growth.bar):
            continue
        # An item can be together with a rule only in its baskets, and apart from it only in its side's.
        within, count = (length + 1, parent_counts[0]) if growth.sign == TOGETHER else (own, parent_counts[1 + side])
        size = tally_partners(tidsets, items[1:within], count, growth.live, room)
        sink.state[VISITED] += 1 + size // 16
        for item in room.partners[:size]:
            items[0] = item
            if _may_join(growth, parent, items, own, parent_counts, side, room) and reserve(sink, 1, 0, 0):
                child, gene = sink.rows[sink.state[ROWS]], 2 * item + side
                for place in range(length + 1):
                    following = parent[place] if place < length else ABSENT
                    child[place], gene = min(gene, following), max(gene, following)
                sink.state[ROWS] += 1
            room.counts[item] = 0
