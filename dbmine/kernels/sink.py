"""Where a search writes what it finds."""

from typing import NamedTuple

from dbmine.kernels.compiler import Array, Counts, helper, inline

# Slots of Sink.state. The runner reads the first four while a kernel runs, and sets STATUS to stop it.
ROWS, LEFT, RIGHT, VISITED, STATUS = range(5)
RUNNING, FULL, TOO_DEEP, STOPPED = range(4)

# Columns of a result row. An itemset has the first two; only negative and context rules have them all.
LEFT_SIZE, COUNT, RIGHT_SIZE, LEFT_COUNT, RIGHT_COUNT = range(5)
FORM, EFFECT, NORMAL_COUNT, NORMAL_LEFT, NORMAL_RIGHT = range(5, 10)
ITEMSET_COLUMNS = ("left_size", "count")
RULE_COLUMNS = (*ITEMSET_COLUMNS, "right_size", "antecedent_count", "consequent_count")
SIGNED_COLUMNS = (*RULE_COLUMNS, "form", "effect", "normal_count", "normal_antecedent_count", "normal_consequent_count")


class Sink(NamedTuple):
    rows: Array
    left: Array  # The item codes of each row's itemset or antecedent, end to end.
    right: Array
    weights: Array  # One number per row, for searches that have one.
    state: Array


@inline
def running(sink: Sink) -> bool:
    return sink.state[STATUS] == RUNNING


@inline
def reserve(sink: Sink, rows: int, left: int, right: int) -> bool:
    """Whether that much more fits. If not, the search stops and the runner repeats it with a larger sink."""
    state = sink.state
    if state[ROWS] + rows > len(sink.rows) or state[LEFT] + left > len(sink.left):
        state[STATUS] = FULL
    if state[RIGHT] + right > len(sink.right):
        state[STATUS] = FULL
    return running(sink)


@inline
def _write_sorted(target: Array, codes: Array, items: Array) -> None:
    """Place each code by counting the smaller ones: for short lists this beats a sort's mispredicted branches."""
    size = len(items)
    unsorted = target[size : 2 * size]
    for index in range(size):
        unsorted[index] = codes[items[index]]
    for code in unsorted:
        place = 0
        for other in unsorted:
            place += other < code
        target[place] = code


@helper
def emit_itemset(sink: Sink, codes: Array, items: Array, count: int) -> None:
    state = sink.state
    if reserve(sink, 1, 2 * len(items), 0):
        _write_sorted(sink.left[state[LEFT] :], codes, items)
        sink.rows[state[ROWS], LEFT_SIZE] = len(items)
        sink.rows[state[ROWS], COUNT] = count
        state[LEFT] += len(items)
        state[ROWS] += 1


@inline
def finish_rule(sink: Sink, left_size: int, right_size: int, counts: Counts) -> None:
    """Add the row for a rule whose items have just been written."""
    state = sink.state
    row = sink.rows[state[ROWS]]
    row[LEFT_SIZE], row[RIGHT_SIZE] = left_size, right_size
    row[COUNT], row[LEFT_COUNT], row[RIGHT_COUNT] = counts
    state[LEFT] += left_size
    state[RIGHT] += right_size
    state[ROWS] += 1


@helper
def emit_rule(sink: Sink, codes: Array, left: Array, right: Array, counts: Counts) -> bool:
    if not reserve(sink, 1, 2 * len(left), 2 * len(right)):
        return False
    _write_sorted(sink.left[sink.state[LEFT] :], codes, left)
    _write_sorted(sink.right[sink.state[RIGHT] :], codes, right)
    finish_rule(sink, len(left), len(right), counts)
    return True
