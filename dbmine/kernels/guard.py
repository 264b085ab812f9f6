"""The guard's test. docs/methods.md defines it.

An item z of a rule is crossed with the other side, among the baskets that hold the rest of z's own side. Of the n such
baskets in a stratum, a hold z, b the other side, and k both.
"""

import math
from typing import NamedTuple

from dbmine.kernels.compiler import Array, helper, inline, kernel
from dbmine.kernels.listed import add_condition, add_side, length_of
from dbmine.kernels.strata import Room, Strata, count_by_cell, covered, seek
from dbmine.kernels.tidsets import Tidsets, count_holders, find_holders, unite

TOGETHER, APART = 1, -1
# Rows of Room.tables. The last two count the baskets with z again, each in the cell for its size without z.
N, A, B, K, A_WITHOUT, K_WITHOUT = range(6)
WHOLE = -1  # In place of one of a range's two bounds.
UNIT = 2.0**32  # Sums of whole multiples of 1 / UNIT are the same in any order of the baskets.


class Trial(NamedTuple):
    tidsets: Tidsets
    strata: Strata
    sign: int  # TOGETHER or APART: what the rules claim.
    levels: Array  # For each length, the evidence that a rule needs.
    bar: float  # Testing stops early for a rule with less evidence than this.
    held_fixed: Array  # Items. If there are any, baskets with all of them are compared apart from the rest.


@inline
def divergence(seen: float, expected: float, trials: float) -> float:
    """trials * KL(seen / trials, expected / trials)"""
    hits = seen * math.log(seen / expected) if seen > 0 else 0.0
    return hits + ((trials - seen) * math.log((trials - seen) / (trials - expected)) if seen < trials else 0.0)


@inline
def signed_evidence(k: int, expected: float, a: int, b: int) -> float:
    """Negative when k is below what was expected. The smaller margin always gives the larger divergence."""
    evidence = max(divergence(k, expected, min(a, b)), 0.0) if a else 0.0
    return evidence if k > expected else -evidence


@inline
def plain_evidence(k: int, a: int, b: int, n: int) -> float:
    """With one stratum."""
    return signed_evidence(k, a * b / n, a, b) if 0 < a < n and 0 < b < n else 0.0


@helper
def stratified_evidence(tables: Array, firsts: Array, halves: int, by_size: bool, rates: Array) -> float:
    """By GIVEN stratum, or by cell. `rates` gets the other side's rate for each cell, or -1 where it is passed over."""
    total_k = total_a = total_b = 0
    expected, cells = 0.0, firsts[-1]
    for stratum in range(halves * (cells if by_size else len(firsts) - 1)):
        if by_size:
            begin, end = stratum, stratum + 1
            a, k = int(tables[A_WITHOUT, stratum]), int(tables[K_WITHOUT, stratum])
            if a == 0:
                continue
            n, b = tables[N, stratum] - tables[A, stratum] + a, tables[B, stratum] - tables[K, stratum] + k
        else:
            half, place = divmod(stratum, len(firsts) - 1)
            begin, end, n, a, b, k = half * cells + firsts[place], half * cells + firsts[place + 1], 0, 0, 0, 0
            for cell in range(begin, end):
                n, a, b, k = n + tables[N, cell], a + tables[A, cell], b + tables[B, cell], k + tables[K, cell]
        rate = b / n if 0 < a < n and 0 < b < n else -1.0
        for cell in range(begin, end):
            rates[cell] = rate
        if rate > 0:
            total_k, total_a, total_b, expected = total_k + k, total_a + a, total_b + b, expected + a * rate
    return signed_evidence(total_k, expected, total_a, total_b)


@inline
def shift_down(tables: Array, cells: int) -> None:
    """With no hierarchy, a basket without z is one item smaller."""
    for cell in range(cells - 1):
        tables[A_WITHOUT, cell], tables[K_WITHOUT, cell] = tables[A, cell + 1], tables[K, cell + 1]
    tables[A_WITHOUT, cells - 1] = tables[K_WITHOUT, cells - 1] = 0


@helper
def clustering(customers: Array, baskets: Array, residuals: Array, sums: Array) -> float:
    """The design effect: how many times over customers' repeats inflate a variance. Residuals are in 1 / UNIT."""
    apart = whole = fraction = 0
    for place in range(len(baskets)):
        sums[customers[baskets[place]]] += residuals[place]
        apart += round((residuals[place] / UNIT) ** 2 * UNIT)
    for basket in baskets:
        square = (sums[customers[basket]] / UNIT) ** 2
        whole, fraction = whole + int(square), fraction + round((square - int(square)) * UNIT)
        sums[customers[basket]] = 0
    return max(1.0, (whole * UNIT + fraction) / max(apart, 1))


@helper
def _design_effect(tidsets: Tidsets, strata: Strata, side: Array, whole: Array, by_size: bool, room: Room) -> float:
    """`side` starts with z, and `room.rates` is as its test left it."""
    scratch, size = room.scratch, find_holders(tidsets, side, room.scratch)
    for place in range(size):
        room.holders[place] = scratch.holders[place]
    joint, hits, entry = find_holders(tidsets, whole, scratch), 0, 0
    for place in range(size):
        basket = room.holders[place]
        is_hit = hits < joint and scratch.holders[hits] == basket
        hits, cell = hits + is_hit, strata.cell_of[basket]
        if by_size:
            entry = seek(tidsets, side[0], entry, basket)
            cell -= covered(tidsets, strata, side[0], entry)
        room.residuals[place] = round((is_hit - room.rates[cell]) * UNIT) if room.rates[cell] > 0 else 0
    return clustering(strata.customers, room.holders[:size], room.residuals, room.by_customer)


@helper
def _fill(trial: Trial, items: Array, without: int, row: int, room: Room) -> None:
    cells, counts = trial.strata.firsts[-1], room.tables[row]
    for half in range(1 + (len(trial.held_fixed) > 0)):
        chosen = unite(items, trial.held_fixed[: half * len(trial.held_fixed)], room.scratch)
        count_by_cell(
            trial.tidsets, trial.strata, chosen, without, room.scratch, counts[half * cells : (half + 1) * cells]
        )
        for cell in range(half * cells):
            counts[cell] -= counts[cells + cell]


@helper
def _test(trial: Trial, rule: Array, place: int, bound: int, is_rough: bool, need: float, room: Room) -> float:
    """The evidence for the condition at `place`, or for one bound of it. A rough test ignores strata and customers."""
    tidsets, strata, items, scratch = trial.tidsets, trial.strata, room.items, room.scratch
    # The items are laid out as z, the rest of its side, and the other side.
    tested = rest = add_condition(tidsets, rule[place] >> 1, items, 0)
    if bound != WHOLE:
        items[0], items[1], tested = items[bound], items[1 - bound], 1
    side = add_side(tidsets, rule, rule[place] & 1, place, items, rest)
    size = add_side(tidsets, rule, 1 - (rule[place] & 1), place, items, side)
    if is_rough:
        k, a = count_holders(tidsets, items[:size], scratch), count_holders(tidsets, items[:side], scratch)
        b, n = count_holders(tidsets, items[tested:size], scratch), count_holders(tidsets, items[tested:side], scratch)
        return trial.sign * plain_evidence(k, a, b, n)
    halves, least = 1 + (len(trial.held_fixed) > 0), math.inf
    for row in range(6 if len(strata.covered) else 4):
        begin, end = tested if row in (N, B) else 0, size if row in (B, K, K_WITHOUT) else side
        _fill(trial, items[begin:end], items[0] if row >= A_WITHOUT else -1, row, room)
    if strata.by_size and len(strata.covered) == 0:
        shift_down(room.tables, halves * strata.firsts[-1])
    for turn in range(1 + strata.by_size):
        by_size = strata.by_size and turn == 0  # It fails more often, so it goes first.
        evidence = trial.sign * stratified_evidence(room.tables, strata.firsts, halves, by_size, room.rates)
        if evidence >= need and len(strata.customers):
            evidence /= _design_effect(tidsets, strata, items[:side], items[:size], by_size, room)
        least = min(least, evidence)
        if least < need:
            break
    return least


@kernel
def weigh_rules(trial: Trial, rules: Array, evidence: Array, room: Room, first: int, last: int) -> None:
    """Each rule's least evidence over its conditions. It is 0 if under its level or the bar, or if a bound is idle."""
    strata, is_split = trial.strata, len(trial.held_fixed) > 0
    # With no GIVEN the rough test is one that must be passed, and costs less. It may be the only one.
    begin = 0 if len(strata.firsts) == 2 and not is_split else 1
    end = 2 if begin or strata.by_size or len(strata.customers) else 1
    for row in range(first, last):
        rule, length = rules[row], length_of(rules[row])
        level, least = trial.levels[length], math.inf
        need = max(level, trial.bar)
        for step in range(begin * length, end * length):
            place = length - 1 - step % length  # The rarest conditions are the cheapest, and the likeliest to fail.
            for bound in range(WHOLE, 2 if trial.tidsets.bounds[rule[place] >> 1, 1] >= 0 and not is_split else 0):
                found = _test(trial, rule, place, bound, step < length, need if bound == WHOLE else level, room)
                least = min(least, found if bound == WHOLE else math.inf if found > level else 0.0)
            if least < need:
                break
        evidence[row] = least if least >= need and least > level else 0.0


@kernel
def weigh_tables(counts: Array, firsts: Array, tests: Array, tables: Array, rates: Array, evidence: Array) -> None:
    """Single tests, from counts by size that were made elsewhere. Each names its rows of `counts` for N, A, B and K."""
    for test in range(len(tests)):
        for row in range(4):
            for cell in range(firsts[-1]):
                tables[row, cell] = counts[tests[test, row], cell]
        shift_down(tables, firsts[-1])
        evidence[test] = stratified_evidence(tables, firsts, 1, False, rates)
        if firsts[-1] > 1:
            evidence[test] = min(evidence[test], stratified_evidence(tables, firsts, 1, True, rates))
