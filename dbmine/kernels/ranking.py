"""The bar that a rule must reach to be among the best k found so far."""

from typing import NamedTuple

from dbmine.kernels.compiler import Array, helper, inline, kernel
from dbmine.kernels.thresholds import leverage, lift

BY_SUPPORT, BY_LEVERAGE, BY_LIFT, BY_CONFIDENCE = range(4)


class Bar(NamedTuple):
    measure: int
    heap: Array  # k rows of (score, count, -length), the worst first and -inf until filled. Empty for no top k.


@inline
def score(measure: int, k: int, a: int, b: int, n: int) -> float:
    if measure == BY_LEVERAGE:
        return leverage(k, a, b, n)
    if measure == BY_LIFT:
        return lift(k, a, b, n)
    return k / a if measure == BY_CONFIDENCE else k / n


@inline
def _entry(heap: Array, slot: int) -> tuple[float, float, float]:
    return heap[slot, 0], heap[slot, 1], heap[slot, 2]


@inline
def reaches(bar: Bar, k: int, a: int, b: int, n: int, length: int) -> bool:
    """Ties reach the bar, since item order decides between them later."""
    return len(bar.heap) == 0 or (score(bar.measure, k, a, b, n), float(k), float(-length)) >= _entry(bar.heap, 0)


@helper
def raise_bar(bar: Bar, k: int, a: int, b: int, n: int, length: int) -> None:
    heap, slot = bar.heap, 0
    if len(heap) == 0:
        return
    entry = (score(bar.measure, k, a, b, n), float(k), float(-length))
    while 2 * slot + 1 < len(heap):
        worse = 2 * slot + 1
        worse += worse + 1 < len(heap) and _entry(heap, worse + 1) < _entry(heap, worse)
        if entry <= _entry(heap, worse):
            break
        heap[slot, 0], heap[slot, 1], heap[slot, 2] = _entry(heap, worse)
        slot = worse
    heap[slot, 0], heap[slot, 1], heap[slot, 2] = entry


@kernel
def scores(measure: int, counts: Array, left_counts: Array, right_counts: Array, n: int, result: Array) -> None:
    for row in range(len(result)):
        result[row] = score(measure, counts[row], left_counts[row], right_counts[row], n)
