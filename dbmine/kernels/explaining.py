"""The count that a rule would have if its consequent followed only basket size and one context."""

from typing import NamedTuple

from dbmine.kernels.compiler import Array, helper, kernel
from dbmine.kernels.strata import Room, Strata, mark_antecedent
from dbmine.kernels.tidsets import Tidsets, find_holders

ENOUGH = 20  # With fewer baskets of one context and size, the context's effect is taken over all its sizes.
HAS_ANTECEDENT = 1  # The lower bit of a basket's flags. The upper one is for the consequent.


class Contexts(NamedTuple):
    """For each context, the baskets in the order of its values, and where each value's run of them starts."""

    orders: Array
    run_starts: Array  # Into `runs`.
    runs: Array
    sizes: Array  # For each basket; 0 where size is not allowed for.


@helper
def _expect_in_run(baskets: Array, outside: Array, flags: Array, rates: Array, counts: Array) -> float:
    """A basket is left out of the rate that it is judged by, or a context as fine as an id would explain everything."""
    hits, hoped, expected = 0, 0.0, 0.0
    for basket in baskets:
        counts[0, outside[basket]] += 1
        counts[1, outside[basket]] += flags[basket] >> 1
        hits, hoped = hits + (flags[basket] >> 1), hoped + rates[outside[basket]]
    for basket in baskets:
        if flags[basket] & HAS_ANTECEDENT:
            size, hit, rate = outside[basket], flags[basket] >> 1, rates[outside[basket]]
            if counts[0, size] >= ENOUGH:
                expected += (counts[1, size] - hit) / (counts[0, size] - 1)
            elif hoped - rate > 1e-9:
                expected += rate * (hits - hit) / (hoped - rate)
            else:
                expected += rate
    for basket in baskets:
        counts[0, outside[basket]] = counts[1, outside[basket]] = 0
    return expected


@kernel
def expect_by_context(
    tidsets: Tidsets,
    strata: Strata,
    contexts: Contexts,
    sides: tuple[Array, Array],
    expected: Array,
    buffers: tuple[Array, Array, Array, Array],
    room: Room,
    first: int,
    last: int,
) -> None:
    """A row per rule: what is expected from size alone, and then with each context. `sides` lists X and Y by turns."""
    (starts, items), (outside, flags, rates, counts), scratch = sides, buffers, room.scratch
    for rule in range(first, last):
        antecedent = items[starts[2 * rule] : starts[2 * rule + 1]]
        marked = mark_antecedent(tidsets, strata, antecedent, room)
        for basket in range(tidsets.baskets):
            outside[basket], flags[basket] = contexts.sizes[basket] - room.by_basket[basket], 0
        for basket in room.holders[:marked]:
            room.by_basket[basket] = 0
        for side in range(2):
            for basket in scratch.holders[
                : find_holders(tidsets, items[starts[2 * rule + side] : starts[2 * rule + side + 1]], scratch)
            ]:
                flags[basket] |= 1 << side
        for basket in range(tidsets.baskets):
            counts[0, outside[basket]] += 1
            counts[1, outside[basket]] += flags[basket] >> 1
        for size in range(len(rates)):
            rates[size], counts[0, size], counts[1, size] = counts[1, size] / max(counts[0, size], 1), 0, 0
        for basket in range(tidsets.baskets):
            expected[rule, 0] += rates[outside[basket]] * (flags[basket] & HAS_ANTECEDENT)
        for context in range(len(contexts.orders)):
            for run in range(contexts.run_starts[context], contexts.run_starts[context + 1] - 1):
                baskets = contexts.orders[context, contexts.runs[run] : contexts.runs[run + 1]]
                expected[rule, 1 + context] += _expect_in_run(baskets, outside, flags, rates, counts)
