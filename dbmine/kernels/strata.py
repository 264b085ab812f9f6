"""Baskets sorted into cells, by their GIVEN values and their size, and counts within those cells."""

from typing import NamedTuple

from dbmine.kernels.bits import popcount
from dbmine.kernels.compiler import Array, helper, inline, kernel
from dbmine.kernels.listed import decode
from dbmine.kernels.tidsets import Scratch, Tidsets, count_holders, find_holders, mask_of, prefers_bits


class Strata(NamedTuple):
    """Within a stratum, the cell for one item fewer is the one before."""

    cell_of: Array  # For each basket.
    firsts: Array  # Each GIVEN stratum's first cell, and then the number of cells.
    cell_ends: Array  # Where each cell's baskets end, if they are in the order of their cells. Otherwise empty.
    by_size: bool  # If not, a stratum is one cell.
    known: Array  # The count in each cell of all baskets, and then of each of the commonest items.
    covered: Array  # Under a hierarchy, beside Tidsets.positions: how many of the basket's items this one stands for.
    customers: Array  # For each basket. Empty if there is no CUSTOMER.


class Room(NamedTuple):
    """One thread's buffers."""

    scratch: Scratch
    items: Array
    tables: Array  # Rows of counts by cell.
    rates: Array  # By cell.
    holders: Array
    residuals: Array  # One for each of those.
    by_basket: Array  # Zero between uses.
    by_customer: Array  # Likewise.


@inline
def covered(tidsets: Tidsets, strata: Strata, item: int, entry: int) -> int:
    """By how many items a basket shrinks without `item`. `entry` is its place among the item's baskets."""
    return strata.covered[tidsets.starts[item] + entry] if len(strata.covered) else 1


@inline
def seek(tidsets: Tidsets, item: int, entry: int, basket: int) -> int:
    """The basket's place among the item's, looking on from `entry`."""
    while tidsets.positions[tidsets.starts[item] + entry] < basket:
        entry += 1
    return entry


@inline
def _count_in_runs(mask: Array, ends: Array, counts: Array) -> None:
    word = whole_words = before = 0
    for cell in range(len(counts)):
        for full in range(word, ends[cell] >> 6):
            whole_words += popcount(mask[full])
        word, spare = ends[cell] >> 6, ends[cell] & 63
        so_far = whole_words + (popcount(mask[word] & (1 << spare) - 1) if spare else 0)
        counts[cell], before = so_far - before, so_far


@helper
def count_by_cell(
    tidsets: Tidsets, strata: Strata, items: Array, without: int, scratch: Scratch, counts: Array
) -> None:
    """Count the baskets that hold `items`. Each is sized without the item `without`, unless that is -1."""
    row = 0 if len(items) == 0 else items[0] + 1 if len(items) == 1 else len(strata.known)
    if len(counts) == 1:
        counts[0] = count_holders(tidsets, items, scratch)
    elif row < len(strata.known) and without < 0:
        for cell in range(len(counts)):
            counts[cell] = strata.known[row, cell]
    elif len(strata.cell_ends) and without < 0 and prefers_bits(tidsets, items):
        mask_of(tidsets, items, scratch.mask)
        _count_in_runs(scratch.mask, strata.cell_ends, counts)
    else:
        for cell in range(len(counts)):
            counts[cell] = 0
        entry = 0
        for basket in scratch.holders[: find_holders(tidsets, items, scratch)]:
            cell = strata.cell_of[basket]
            if without >= 0:
                entry = seek(tidsets, without, entry, basket)
                cell -= covered(tidsets, strata, without, entry)
            counts[cell] += 1


@kernel
def tabulate(
    tidsets: Tidsets,
    strata: Strata,
    starts: Array,
    items: Array,
    counts: Array,
    scratch: Scratch,
    first: int,
    last: int,
) -> None:
    """Count each itemset by cell."""
    for row in range(first, last):
        count_by_cell(tidsets, strata, items[starts[row] : starts[row + 1]], -1, scratch, counts[row])


@helper
def mark_antecedent(tidsets: Tidsets, strata: Strata, antecedent: Array, room: Room) -> int:
    """Put in `by_basket` how many of each basket's items are the antecedent's, and list those with any in `holders`."""
    size = 0
    for item in antecedent:
        for entry in range(tidsets.counts[item] if strata.by_size else 0):
            basket, share = tidsets.positions[tidsets.starts[item] + entry], covered(tidsets, strata, item, entry)
            room.holders[size] = basket
            size += room.by_basket[basket] == 0 and share > 0
            room.by_basket[basket] += share
    return size


@kernel
def expect_counts(
    tidsets: Tidsets, strata: Strata, rules: Array, expected: Array, customers: Array, room: Room, first: int, last: int
) -> None:
    """Each rule's count if its consequent followed only the stratum and the number of items outside the antecedent."""
    items, scratch, cells = room.items, room.scratch, strata.firsts[-1]
    everyone, with_consequent, with_antecedent = room.tables[0, :cells], room.tables[1, :cells], room.tables[2, :cells]
    for row in range(first, last):
        left, size = decode(tidsets, rules[row], items)
        marked = mark_antecedent(tidsets, strata, items[:left], room)
        for cell in range(cells):
            everyone[cell], with_consequent[cell], with_antecedent[cell] = strata.known[0, cell], 0, 0
        for basket in scratch.holders[: find_holders(tidsets, items[left:size], scratch)]:
            with_consequent[strata.cell_of[basket] - room.by_basket[basket]] += 1
        for basket in scratch.holders[: find_holders(tidsets, items[:left], scratch)]:
            with_antecedent[strata.cell_of[basket] - room.by_basket[basket]] += 1
        for basket in room.holders[:marked]:
            everyone[strata.cell_of[basket]] -= 1
            everyone[strata.cell_of[basket] - room.by_basket[basket]] += 1
            room.by_basket[basket] = 0
        total = 0.0
        for cell in range(cells):
            total += with_antecedent[cell] * (with_consequent[cell] / max(everyone[cell], 1))
        expected[row] = total
        joint = scratch.holders[: find_holders(tidsets, items[:size], scratch) if len(strata.customers) else 0]
        for basket in joint:
            room.by_customer[strata.customers[basket]] = 1
        for basket in joint:
            customers[row] += room.by_customer[strata.customers[basket]]
            room.by_customer[strata.customers[basket]] = 0
