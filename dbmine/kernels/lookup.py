"""Given itemsets and rules: count them, list their baskets, and match them to carts."""

from typing import NamedTuple

from dbmine.kernels.compiler import Array, inline, kernel
from dbmine.kernels.sink import ROWS, Sink, reserve
from dbmine.kernels.tidsets import Scratch, Tidsets, count_holders, find_holders


@inline
def _known(items: Array) -> bool:
    """Items that the tidsets lacks are ranked -1."""
    known = True
    for item in items:
        known &= item >= 0
    return known


@kernel
def count_sets(
    tidsets: Tidsets, starts: Array, items: Array, counts: Array, scratch: Scratch, first: int, last: int
) -> None:
    for row in range(first, last):
        itemset = items[starts[row] : starts[row + 1]]
        counts[row] = count_holders(tidsets, itemset, scratch) if _known(itemset) else 0


@kernel
def list_holders(tidsets: Tidsets, starts: Array, items: Array, chosen: Array, scratch: Scratch, found: Array) -> None:
    """Write the baskets of each chosen itemset end to end. Each must have some."""
    end = 0
    for row in chosen:
        itemset = items[starts[row] : starts[row + 1]]
        size = find_holders(tidsets, itemset, scratch) if len(itemset) else tidsets.baskets
        for index in range(size):
            found[end + index] = scratch.holders[index] if len(itemset) else index
        end += size


class RuleBook(NamedTuple):
    """Rules filed under one antecedent item each, best first. An entry is: rank, sizes of both sides, their items."""

    starts: Array
    entries: Array


@kernel
def file_rules(
    order: Array, left_starts: Array, left: Array, right_starts: Array, right: Array, entries: Array
) -> None:
    end = 0
    for rule in order:
        entries[end] = rule
        entries[end + 1] = left_starts[rule + 1] - left_starts[rule]
        entries[end + 2] = right_starts[rule + 1] - right_starts[rule]
        end += 3
        for item in left[left_starts[rule] : left_starts[rule + 1]]:
            entries[end] = item
            end += 1
        for item in right[right_starts[rule] : right_starts[rule + 1]]:
            entries[end] = item
            end += 1


@inline
def _propose(best: Array, size: int, proposal: int) -> int:
    """Insert (rule << 32 | item) into the ascending `best`, where an item stands once, under its best rule."""
    place = size
    for slot in range(size):
        if best[slot] & 0xFFFFFFFF == proposal & 0xFFFFFFFF:
            place = slot
    if place == size and size < len(best):
        size += 1
    else:
        place = min(place, size - 1)
        if best[place] <= proposal:
            return size
    while place and best[place - 1] > proposal:
        best[place] = best[place - 1]
        place -= 1
    best[place] = proposal
    return size


@kernel
def serve_carts(
    book: RuleBook, starts: Array, items: Array, in_cart: Array, best: Array, sink: Sink, first: int, last: int
) -> None:
    """Write a (cart, place, rule, item) row for each recommendation. The last file holds rules with no antecedent."""
    entries, unconditional = book.entries, len(book.starts) - 2
    for cart in range(first, last):
        held, size = items[starts[cart] : starts[cart + 1]], 0
        for item in held:
            in_cart[item] = 1
        for index in range(len(held) + 1):
            file = held[index] if index < len(held) else unconditional
            entry, end = book.starts[file], book.starts[file + 1]
            while entry < end and (size < len(best) or entries[entry] <= best[size - 1] >> 32):
                right = entry + 3 + entries[entry + 1]
                applies = 1
                for slot in range(entry + 3, right):
                    applies &= in_cart[entries[slot]]
                if applies:
                    for item in entries[right : right + entries[entry + 2]]:
                        if not in_cart[item]:
                            size = _propose(best, size, entries[entry] << 32 | item)
                entry = right + entries[entry + 2]
        for item in held:
            in_cart[item] = 0
        if not reserve(sink, size, 0, 0):
            return
        for place in range(size):
            row = sink.rows[sink.state[ROWS] + place]
            row[0], row[1], row[2], row[3] = cart, place + 1, best[place] >> 32, best[place] & 0xFFFFFFFF
        sink.state[ROWS] += size
