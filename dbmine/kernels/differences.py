"""Whether a pair's association differs between one group of baskets and the rest. docs/methods.md defines the test."""

import math
from typing import NamedTuple

from dbmine.kernels.compiler import Array, Counts, helper, inline, kernel
from dbmine.kernels.extensions import Tallies, tally_partners
from dbmine.kernels.guard import UNIT, clustering, divergence
from dbmine.kernels.sink import ROWS, Sink, reserve, running
from dbmine.kernels.strata import Room, Strata, covered
from dbmine.kernels.tidsets import Tidsets

Part = tuple[int, float, int]  # Among the baskets with one item: those with the other, those expected to, and all.


class Comparison(NamedTuple):
    """A group's baskets lie together, and so do its cells."""

    tidsets: Tidsets
    strata: Strata
    group_starts: Array
    group_cells: Array
    counts: Array  # By group and item.
    level: float
    floor: int


@inline
def _misfit(part: Part, rate: float) -> float:
    return divergence(part[0], part[2] * min(max(rate, 1e-12), 1 - 1e-12), part[2])


@helper
def _contrast(own: Part, rest: Part) -> float:
    """The evidence that the parts differ both in lift and in how far they get from chance to certainty. Signed."""
    (k, expected, a), (other_k, other_expected, other_a) = own, rest
    if min(expected, other_expected) <= 0 or a <= expected or other_a <= other_expected:
        return 0.0
    lift = (k + other_k) / (expected + other_expected)
    rate, other_rate = expected / a, other_expected / other_a
    evidence, stronger = _misfit(own, lift * rate) + _misfit(rest, lift * other_rate), k / expected > lift
    if lift > 1:  # When one item merely sells more, lift falls but this stays.
        pull = (k + other_k - expected - other_expected) / (a + other_a - expected - other_expected)
        by_pull = _misfit(own, rate + pull * (1 - rate)) + _misfit(rest, other_rate + pull * (1 - other_rate))
        evidence = min(evidence, by_pull) if ((k - expected) / (a - expected) > pull) == stronger else 0.0
    return evidence if stronger else -evidence


@inline
def _agreed(first: float, second: float) -> float:
    return math.copysign(min(abs(first), abs(second)), first) if first * second > 0 else 0.0


@helper
def _plain_contrast(own: Counts, whole: Counts, expected: float, other_expected: float) -> float:
    (k, a, b), (joint, total_a, total_b) = own, whole
    forward = _contrast((k, expected, a), (joint - k, other_expected, total_a - a))
    return _agreed(forward, _contrast((k, expected, b), (joint - k, other_expected, total_b - b))) if forward else 0.0


@kernel
def propose_differences(
    comparison: Comparison, joints: Array, room: Tallies, sink: Sink, first: int, last: int
) -> None:
    """Write (item, commoner item, group) where plain counts differ enough. `joints` is zero between uses."""
    tidsets, starts, level = comparison.tidsets, comparison.group_starts, comparison.level
    for item in range(first, last):
        room.items[0], entry, total = item, 0, tidsets.counts[item]
        size = tally_partners(tidsets, room.items[:1], total, item, room) if running(sink) else 0
        common = 0
        for other in room.partners[:size]:
            room.partners[common] = other
            room.counts[other] *= room.counts[other] >= comparison.floor
            common += room.counts[other] > 0
        for group in range(len(starts) - 1 if common else 0):
            a, n = comparison.counts[group, item], starts[group + 1] - starts[group]
            for basket in tidsets.positions[tidsets.starts[item] + entry :][:a]:
                for place in range(tidsets.row_starts[basket], tidsets.row_starts[basket + 1]):
                    if tidsets.row_items[place] >= item:
                        break
                    joints[tidsets.row_items[place]] += room.counts[tidsets.row_items[place]] > 0
            entry += a
            for other in room.partners[: common if a else 0]:
                k, b, joint, joints[other] = joints[other], comparison.counts[group, other], room.counts[other], 0
                own, rest = a * b / n, (total - a) * (tidsets.counts[other] - b) / (tidsets.baskets - n)
                # A score test on the lifts needs no logarithm, and passes over most pairs.
                gap = k * rest - (joint - k) * own
                if gap * gap < level / 4 * joint * own * rest * (1 - min(joint / total, 0.9)):
                    continue
                evidence = _plain_contrast((k, a, b), (joint, total, tidsets.counts[other]), own, rest)
                if abs(evidence) > level and reserve(sink, 1, 0, 0):
                    row = sink.rows[sink.state[ROWS]]
                    row[0], row[1], row[2] = item, other, group
                    sink.state[ROWS] += 1
        for other in room.partners[:common]:
            room.counts[other] = 0


@helper
def _one_way(comparison: Comparison, items: Array, group: int, room: Room, found: Array) -> float:
    """Among the baskets with items[0], in and outside the group. `found` gets both parts' counts and expectations."""
    tidsets, strata, cells = comparison.tidsets, comparison.strata, comparison.strata.firsts[-1]
    everyone, with_other, with_item = room.tables[0], room.tables[1], room.tables[2]
    for cell in range(cells):
        everyone[cell], with_other[cell], with_item[cell] = strata.known[0, cell], 0, 0
    holders = tidsets.positions[tidsets.starts[items[0]] :][: tidsets.counts[items[0]]]
    for entry in range(len(holders)):
        cell, less = strata.cell_of[holders[entry]], covered(tidsets, strata, items[0], entry) * strata.by_size
        everyone[cell] -= 1
        everyone[cell - less] += 1
        with_item[cell - less] += 1
        room.by_basket[holders[entry]] = 1 + less
    begin, end = comparison.group_starts[group], comparison.group_starts[group + 1]
    for slot in range(4):
        found[slot] = 0
    for basket in tidsets.positions[tidsets.starts[items[1]] :][: tidsets.counts[items[1]]]:
        with_other[strata.cell_of[basket] - max(room.by_basket[basket] - 1, 0)] += 1
        found[0 if begin <= basket < end else 2] += room.by_basket[basket] > 0
        room.by_basket[basket] *= -1
    for cell in range(cells):
        inside = comparison.group_cells[group] <= cell < comparison.group_cells[group + 1]
        found[1 if inside else 3] += with_item[cell] * (with_other[cell] / max(everyone[cell], 1))
    a, rate = comparison.counts[group, items[0]], (found[0] + found[2]) / len(holders)
    for entry in range(len(holders)):
        share = (begin <= holders[entry] < end) - a / len(holders)
        room.residuals[entry] = round(share * ((room.by_basket[holders[entry]] < 0) - rate) * UNIT)
        room.by_basket[holders[entry]] = 0
    evidence = _contrast((int(found[0]), found[1], int(a)), (int(found[2]), found[3], len(holders) - a))
    if len(strata.customers):
        evidence /= clustering(strata.customers, holders, room.residuals, room.by_customer)
    return evidence


@kernel
def weigh_differences(
    comparison: Comparison, candidates: Array, results: Array, room: Room, first: int, last: int
) -> None:
    """A row of results is the count and expectation in the group, the same outside it, and the signed evidence."""
    items = room.items
    for row in range(first, last):
        items[0], items[1], items[2] = candidates[row, 1], candidates[row, 0], candidates[row, 1]
        evidence = 0.0
        for turn in range(2):  # The rarer item is the antecedent, so it goes last.
            found = _one_way(comparison, items[turn : turn + 2], candidates[row, 2], room, results[row])
            evidence = _agreed(evidence, found) if turn else found
            if abs(evidence) <= comparison.level:
                break
        results[row, 4] = evidence
