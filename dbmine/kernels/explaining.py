"""The count that a rule would have if its consequent followed only basket size and one context."""

from typing import NamedTuple

from dbmine.kernels.compiler import Array, helper, inline, kernel
from dbmine.kernels.strata import Room, Strata, mark_antecedent
from dbmine.kernels.tidsets import Tidsets, find_holders

ENOUGH = 20  # With fewer baskets of one context and size, the context's effect is taken over all its sizes.


class Contexts(NamedTuple):
    """A cell is a context's value and a basket size; the cell before is for one item fewer. Context 0 has one value."""

    cell_of: Array  # By context and basket.
    firsts: Array  # Each value's first cell, and then the number of cells.
    values: Array  # By cell,
    plain: Array  # as is context 0's cell of the same size.


class Cells(NamedTuple):
    """One thread's counts, which each rule changes and then puts back."""

    baskets: Array  # By cell,
    hits: Array  # as are those with the consequent.
    value_hits: Array
    hoped: Array  # For each value, the hits that its baskets' sizes would give; -1 until they are needed.


@inline
def _move(cell_of: Array, marked: Array, consequent: Array, shrinks: Array, step: int, cells: Cells) -> None:
    """Size baskets without the antecedent's items, and count the consequent. A `step` of -1 undoes it."""
    for basket in marked:
        cells.baskets[cell_of[basket]] -= step
        cells.baskets[cell_of[basket] - shrinks[basket]] += step
    for basket in consequent:
        cells.hits[cell_of[basket] - shrinks[basket]] += step


@inline
def _rate(cells: Cells, cell: int) -> float:
    return cells.hits[cell] / max(cells.baskets[cell], 1)


@helper
def _chance(contexts: Contexts, cell: int, hit: int, cells: Cells) -> float:
    """A basket is left out of the rate that it is judged by, or a context as fine as an id would explain everything."""
    if cells.baskets[cell] >= ENOUGH:
        return (cells.hits[cell] - hit) / (cells.baskets[cell] - 1)
    value, rate = contexts.values[cell], _rate(cells, contexts.plain[cell])
    if cells.hoped[value] < 0:
        hoped, hits = 0.0, 0
        for other in range(contexts.firsts[value], contexts.firsts[value + 1]):
            hoped, hits = hoped + cells.baskets[other] * _rate(cells, contexts.plain[other]), hits + cells.hits[other]
        cells.hoped[value], cells.value_hits[value] = hoped, hits
    others = cells.hoped[value] - rate
    return rate * (cells.value_hits[value] - hit) / others if others > 1e-9 else rate


@kernel
def expect_by_context(
    tidsets: Tidsets,
    strata: Strata,
    contexts: Contexts,
    sides: tuple[Array, Array],
    expected: Array,
    cells: Cells,
    room: Room,
    first: int,
    last: int,
) -> None:
    """A row per rule: what is expected from size alone, and then with each context. `sides` lists X and Y by turns."""
    (starts, items), shrinks, is_hit, scratch = sides, room.by_basket, room.residuals, room.scratch
    for basket in range(tidsets.baskets):
        is_hit[basket] = 0
    for rule in range(first, last):
        left, right = items[starts[2 * rule] : starts[2 * rule + 1]], items[starts[2 * rule + 1] : starts[2 * rule + 2]]
        marked = room.holders[: mark_antecedent(tidsets, strata, left, room)]
        consequent = scratch.holders[: find_holders(tidsets, right, scratch)]
        for context in range(len(contexts.cell_of)):
            _move(contexts.cell_of[context], marked, consequent, shrinks, 1, cells)
        for basket in consequent:
            is_hit[basket] = 1
        antecedent = scratch.holders[: find_holders(tidsets, left, scratch)]
        for context in range(len(contexts.cell_of)):
            cell_of, total = contexts.cell_of[context], 0.0
            for basket in antecedent:
                cell = cell_of[basket] - shrinks[basket]
                total += _chance(contexts, cell, is_hit[basket], cells) if context else _rate(cells, cell)
            expected[rule, context] = total
            for basket in antecedent:
                cells.hoped[contexts.values[cell_of[basket]]] = -1
        consequent = scratch.holders[: find_holders(tidsets, right, scratch)]
        for context in range(len(contexts.cell_of)):
            _move(contexts.cell_of[context], marked, consequent, shrinks, -1, cells)
        for basket in consequent:
            is_hit[basket] = 0
        for basket in marked:
            shrinks[basket] = 0
