"""The best condition that a column can add to a rule: one of its items, or a range of its bins."""

from typing import NamedTuple

from dbmine.kernels.compiler import Array, helper, inline, kernel
from dbmine.kernels.guard import plain_evidence
from dbmine.kernels.listed import ABSENT, add_side
from dbmine.kernels.tidsets import Scratch, Tidsets, count_holders, count_marked, mark_holders


class ColumnConditions(NamedTuple):
    """Column c has the steps steps[starts[c] : starts[c + 1]]: its items, which for an ordered column ascend."""

    starts: Array
    steps: Array
    ordered: Array
    ranges: Array  # For a step of an ordered column, the condition that runs from it over 0, 1, 2... further steps.


class Fitting(NamedTuple):
    tidsets: Tidsets
    columns: ColumnConditions
    sign: int
    level: float  # The evidence that the condition needs, and each of its bounds.
    floor: int


@helper
def _accumulate(tidsets: Tidsets, items: Array, steps: Array, scratch: Scratch, running: Array) -> int:
    """Running counts of the steps among the baskets with `items`; return how many those are."""
    size = count_holders(tidsets, items, scratch)
    mark_holders(tidsets, items, scratch)
    running[0] = 0
    for step in range(len(steps)):
        running[step + 1] = running[step] + count_marked(tidsets, scratch.mask, steps[step])
    return size


@inline
def _bounds_pass(fitting: Fitting, own: Array, joint: Array, low: int, high: int, steps: int) -> bool:
    """Each bound of the steps [low, high) is tested among the baskets within the other."""
    k, a = joint[high] - joint[low], own[high] - own[low]
    if low == 0 or high == steps:
        return True
    lower = plain_evidence(k, a, joint[high], own[high])
    upper = plain_evidence(k, a, joint[steps] - joint[low], own[steps] - own[low])
    return min(fitting.sign * lower, fitting.sign * upper) > fitting.level


@kernel
def fit_conditions(
    fitting: Fitting, rules: Array, wanted: Array, items: Array, running: Array, scratch: Scratch, first: int, last: int
) -> None:
    """Each row of `wanted` is a place in the rule, a side and a column. The best gene is put there, or ABSENT."""
    tidsets, columns, own, joint = fitting.tidsets, fitting.columns, running[0], running[1]
    for row in range(first, last):
        place, side, column = wanted[row, 0], wanted[row, 1], wanted[row, 2]
        begin, end = columns.starts[column], columns.starts[column + 1]
        rest = add_side(tidsets, rules[row], side, place, items, 0)
        size = add_side(tidsets, rules[row], 1 - side, place, items, rest)
        n = _accumulate(tidsets, items[:rest], columns.steps[begin:end], scratch, own)
        b = _accumulate(tidsets, items[:size], columns.steps[begin:end], scratch, joint)
        best, most = ABSENT, fitting.level
        for low in range(end - begin):
            for high in range(low + 1, end - begin + 1 if columns.ordered[column] else low + 2):
                condition = (
                    columns.ranges[begin + low, high - low - 1]
                    if columns.ordered[column]
                    else columns.steps[begin + low]
                )
                k, a = joint[high] - joint[low], own[high] - own[low]
                excess = float(k * n - a * b)
                if (
                    fitting.sign * excess <= 0
                    or k < fitting.floor
                    or condition < 0
                    or not tidsets.roles[condition] >> side & 1
                ):
                    continue
                # Chi-squared is never below the divergence, and needs no logarithm.
                if excess * excess < most * (float(a) * b) * (n - max(a, b)):
                    continue
                evidence = fitting.sign * plain_evidence(k, a, b, n)
                if evidence > most and (
                    not columns.ordered[column] or _bounds_pass(fitting, own, joint, low, high, end - begin)
                ):
                    best, most = 2 * condition + side, evidence
        rules[row, place] = best
