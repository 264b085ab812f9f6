"""Rules as points in the space of the four objectives."""

from functools import reduce
from operator import and_, or_
from typing import NamedTuple

import moocore
import numpy as np

from dbmine.kernels.compiler import Array
from dbmine.kernels.front import list_objectives
from dbmine.kernels.sink import COUNT, LEFT_COUNT, RIGHT_COUNT, RIGHT_SIZE
from dbmine.kernels.thresholds import Thresholds
from dbmine.miners.search.conditions import Conditions
from dbmine.miners.search.found import Found
from dbmine.miners.search.guard import Guard

OBJECTIVES = ("confidence", "coverage", "comprehensibility", "interestingness")


class Space(NamedTuple):
    """The rules that a front is sought among."""

    conditions: Conditions
    thresholds: Thresholds
    guard: Guard | None


def to_points(counts: Array, right_sizes: Array, lengths: Array, baskets: int, weight: float) -> Array:
    """`counts` has a row per rule: its own count, its antecedent's and its consequent's."""
    points = np.empty((len(counts), len(OBJECTIVES)))
    counts, right_sizes, lengths = (np.ascontiguousarray(array, np.int64) for array in (counts, right_sizes, lengths))
    list_objectives(counts, right_sizes, lengths, baskets, weight, points)
    return points


def points_of(rules: Found, baskets: int, weight: float) -> Array:
    counts = rules.rows[:, [COUNT, LEFT_COUNT, RIGHT_COUNT]]
    return to_points(counts, rules.rows[:, RIGHT_SIZE], rules.lengths, baskets, weight)


def non_dominated(points: Array) -> Array:
    """The rows that no other row dominates. Ties all stay."""
    if len(points) == 0:
        return np.empty(0, np.int64)
    return np.flatnonzero(moocore.is_nondominated(points, maximise=True, keep_weakly=True))


def dominated(points: Array, front: Array) -> Array:
    """Whether some point of `front` dominates each."""
    beaten = np.zeros(len(points), bool)
    for rivals in np.array_split(front, len(front) // 64 + 1):
        objectives = list(zip(rivals.T[:, :, None], points[~beaten].T, strict=True))
        no_worse = reduce(and_, (rival >= own for rival, own in objectives))
        beaten[~beaten] = (no_worse & reduce(or_, (rival > own for rival, own in objectives))).any(axis=0)
    return beaten


def hypervolume(points: Array) -> float:
    return moocore.hypervolume(points, ref=[0] * len(OBJECTIVES), maximise=True) if len(points) else 0.0
