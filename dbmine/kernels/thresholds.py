"""The tests that a rule must pass. Throughout, k counts the rule, a its antecedent, b its consequent, n all baskets.

Each measure is one division of exact integers, as in sql/steps/measures.sql, so a value on a threshold passes.
"""

import math
from typing import NamedTuple

from dbmine.kernels.compiler import Array, Counts, helper, inline
from dbmine.kernels.tidsets import Scratch, Tidsets, count_holders

NO_FLOOR = -math.inf

# The stages after support, in order. `first_failure` names one of the first three, or PASSED; the guard is apart.
CONFIDENCE, INTEREST, CPIR, SIGNIFICANCE, PASSED = range(5)

# A form is a sum of these.
POSITIVE, NOT_CONSEQUENT, NOT_ANTECEDENT = 0, 1, 2


class Thresholds(NamedTuple):
    baskets: int
    floors: Array  # The least count for each length, up to the longest allowed. It never falls.
    max_consequent: int
    min_confidence: float
    min_lift: float
    min_interest: float
    min_cpir: float
    max_joint: int  # For negative forms: the most baskets that the two sides may share.
    non_redundant: bool


@inline
def lift(k: int, a: int, b: int, n: int) -> float:
    return k * n / (a * b)


@inline
def leverage(k: int, a: int, b: int, n: int) -> float:
    return (k * n - a * b) / (n * n)


@inline
def cpir(k: int, a: int, b: int, n: int) -> float:
    excess = k * n - a * b
    return excess / (a * (n - b) if excess >= 0 else a * b)


@inline
def first_failure(limits: Thresholds, counts: Counts) -> int:
    (k, a, b), n = counts, limits.baskets
    if k / a < limits.min_confidence:
        return CONFIDENCE
    if limits.min_lift > NO_FLOOR and lift(k, a, b, n) < limits.min_lift:
        return INTEREST
    if limits.min_interest > NO_FLOOR and leverage(k, a, b, n) < limits.min_interest:
        return INTEREST
    if limits.min_cpir > NO_FLOOR and (b == n or cpir(k, a, b, n) < limits.min_cpir):
        return CPIR
    return PASSED


@inline
def own_counts(form: int, k: int, a: int, b: int, n: int) -> tuple[int, int, int]:
    """The counts of a rule as stated, from those of X with Y, X and Y. Sums of weights work too."""
    if form & NOT_CONSEQUENT:
        k, b = a - k, n - b
    if form & NOT_ANTECEDENT:
        k, a = b - k, n - a
    return k, a, b


@helper
def _explains(
    tidsets: Tidsets, limits: Thresholds, scratch: Scratch, form: int, size: int, right: Array, rival: Counts
) -> bool:
    """Whether the antecedent in scratch.items[:size] makes a rule at least as confident as k / a. b counts Y."""
    k, a, b = rival
    for index in range(len(right)):
        scratch.items[size + index] = right[index]
    length = size + len(right)
    left_count = count_holders(tidsets, scratch.items[:size], scratch)
    joint = count_holders(tidsets, scratch.items[:length], scratch)
    own, own_left, own_right = own_counts(form, joint, left_count, b, limits.baskets)
    if own * a < k * own_left or (form != POSITIVE and joint > limits.max_joint):
        return False
    # Fewer items under a negation mean fewer baskets, so only then can the simpler rule miss a threshold.
    return not form & NOT_ANTECEDENT or (
        own >= limits.floors[length] and first_failure(limits, (own, own_left, own_right)) == PASSED
    )


@helper
def redundant(
    tidsets: Tidsets, limits: Thresholds, scratch: Scratch, form: int, left: Array, right: Array, counts: Counts
) -> bool:
    """Whether a smaller antecedent, or none, is at least as confident. The counts are of X with Y, X and Y."""
    k, a, b = counts
    own, own_left, own_right = own_counts(form, k, a, b, limits.baskets)
    if own * limits.baskets <= own_left * own_right:
        return True
    everything = (1 << len(left)) - 1
    # Dropping a single item nearly always settles it, so those subsets go first.
    for attempt in range(-len(left), everything):
        subset = everything ^ (1 << (-attempt - 1)) if attempt < 0 else attempt
        size = 0
        for index in range(len(left)):
            scratch.items[size] = left[index]
            size += subset >> index & 1
        fresh = attempt < 0 or size < len(left) - 1
        if size and fresh and _explains(tidsets, limits, scratch, form, size, right, (own, own_left, b)):
            return True
    return False
