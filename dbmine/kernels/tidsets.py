"""The items that a search may use, and how to count any set of them."""

from typing import NamedTuple

from dbmine.kernels.bits import count_common, has_bit, intersect, lowest_bit, set_bit
from dbmine.kernels.compiler import Array, helper, inline, kernel, slicer

ANTECEDENT, CONSEQUENT = 1, 2


class Tidsets(NamedTuple):
    """Items by rank, the most frequent first. Kernels name an item by its rank."""

    baskets: int
    codes: Array  # What results call each item; codes sort as the items do.
    counts: Array
    starts: Array  # An item's baskets are positions[start : start + count], ascending. -1 if it has only a vector.
    positions: Array
    dense: int  # The first `dense` items also have a vector of `words` words in `bits`.
    words: int
    bits: Array
    sparse_entries: int  # The sum of the other items' counts.
    row_starts: Array  # Each basket's items, ascending. Empty when every search can work from `bits`.
    row_items: Array
    longest_row: int  # No itemset that occurs is longer.
    roles: Array  # ANTECEDENT | CONSEQUENT, as the constraints allow.
    columns: Array  # The wide-table column of each item; distinct for other shapes.
    ancestor_starts: Array
    ancestors: Array
    # A rule is made of conditions: the items, and past them any ranges that have no vector of their own. Each has a row
    # of two items here, the bounds of a range or else itself and -1. `roles`, `columns` and ancestors cover them too.
    bounds: Array


class Scratch(NamedTuple):
    """One thread's room for counting."""

    items: Array
    mask: Array
    holders: Array


@kernel
def fill_bits(starts: Array, counts: Array, positions: Array, words: int, bits: Array, first: int, last: int) -> None:
    for item in range(first, last):
        for basket in positions[starts[item] : starts[item] + counts[item]]:
            set_bit(bits, item * words, basket)


@slicer
def baskets_of(tidsets: Tidsets, item: int) -> Array:
    return tidsets.positions[tidsets.starts[item] : tidsets.starts[item] + tidsets.counts[item]]


@inline
def descends_from(tidsets: Tidsets, item: int, ancestor: int) -> bool:
    found = False
    for entry in range(tidsets.ancestor_starts[item], tidsets.ancestor_starts[item + 1]):
        found |= tidsets.ancestors[entry] == ancestor
    return found


@inline
def related(tidsets: Tidsets, item: int, other: int) -> bool:
    """Whether two items can never share an itemset, being the same or one above the other."""
    if len(tidsets.ancestors) == 0:
        return item == other
    return item == other or descends_from(tidsets, item, other) or descends_from(tidsets, other, item)


@inline
def rarest(items: Array) -> int:
    found = 0
    for item in items:
        found = max(found, item)
    return found


@inline
def mask_of(tidsets: Tidsets, items: Array, mask: Array) -> None:
    """Intersect dense items' vectors."""
    words = tidsets.words
    intersect(mask, 0, tidsets.bits, items[0] * words, tidsets.bits, items[len(items) - 1] * words, words)
    for index in range(1, len(items) - 1):
        intersect(mask, 0, mask, 0, tidsets.bits, items[index] * words, words)


@helper
def _narrow(holders: Array, others: Array) -> int:
    """Keep the holders that are among `others`, galloping because `others` may be much longer."""
    kept = low = 0
    for basket in holders:
        step = 1
        while low + step < len(others) and others[low + step] < basket:
            low += step
            step *= 2
        while step > 1:
            step >>= 1
            if low + step < len(others) and others[low + step] < basket:
                low += step
        low += others[low] < basket
        if low == len(others):
            break
        holders[kept] = basket
        kept += others[low] == basket
    return kept


@inline
def prefers_bits(tidsets: Tidsets, items: Array) -> bool:
    seed = rarest(items)
    return seed < tidsets.dense and (tidsets.counts[seed] * 8 > tidsets.words or tidsets.starts[seed] < 0)


@helper
def find_holders(tidsets: Tidsets, items: Array, scratch: Scratch) -> int:
    """Write the baskets that hold all of `items` to `scratch.holders`, and return how many they are."""
    holders, size = scratch.holders, 0
    seed = rarest(items)
    by_bits = len(items) > 1 and seed < tidsets.dense and tidsets.counts[seed] > tidsets.words
    if by_bits or tidsets.starts[seed] < 0:
        mask_of(tidsets, items, scratch.mask)
        for index in range(tidsets.words):
            word = scratch.mask[index]
            while word:
                holders[size] = index * 64 + lowest_bit(word)
                size += 1
                word &= word - 1
        return size
    for basket in baskets_of(tidsets, seed):
        holders[size] = basket
        size += 1
    for item in items:
        if item == seed:
            continue
        if item < tidsets.dense:
            kept = 0
            for basket in holders[:size]:
                holders[kept] = basket
                kept += has_bit(tidsets.bits, item * tidsets.words, basket)
            size = kept
        else:
            size = _narrow(holders[:size], baskets_of(tidsets, item))
    return size


@helper
def count_holders(tidsets: Tidsets, items: Array, scratch: Scratch) -> int:
    size, words = len(items), tidsets.words
    if size == 0:
        return tidsets.baskets
    if size == 1:
        return tidsets.counts[items[0]]
    if not prefers_bits(tidsets, items):
        return find_holders(tidsets, items, scratch)
    if size == 2:
        return count_common(tidsets.bits, items[0] * words, tidsets.bits, items[1] * words, words)
    mask_of(tidsets, items[: size - 1], scratch.mask)
    return count_common(scratch.mask, 0, tidsets.bits, items[size - 1] * words, words)


@helper
def mark_holders(tidsets: Tidsets, items: Array, scratch: Scratch) -> None:
    """Set `scratch.mask` to the baskets that hold all of `items`, whether or not they have vectors."""
    if len(items) and rarest(items) < tidsets.dense:
        mask_of(tidsets, items, scratch.mask)
        return
    for word in range(tidsets.words):
        scratch.mask[word] = 0 if len(items) else -1
    for basket in scratch.holders[: find_holders(tidsets, items, scratch) if len(items) else 0]:
        set_bit(scratch.mask, 0, basket)


@inline
def count_marked(tidsets: Tidsets, mask: Array, item: int) -> int:
    if item < tidsets.dense:
        return count_common(mask, 0, tidsets.bits, item * tidsets.words, tidsets.words)
    count = 0
    for entry in range(tidsets.starts[item], tidsets.starts[item] + tidsets.counts[item]):
        count += has_bit(mask, 0, tidsets.positions[entry])
    return count


@helper
def count_partners(tidsets: Tidsets, items: Array, count: int, scratch: Scratch, joints: Array) -> None:
    """Count every item together with `items`, which `count` baskets hold: by a mask or by their rows, as is cheaper."""
    words, walk_cost = tidsets.words, count * (8 + len(tidsets.row_items) // tidsets.baskets)
    mask_cost = tidsets.dense * words // 8 + tidsets.sparse_entries
    if len(tidsets.row_starts) == 0 or (rarest(items) < tidsets.dense and mask_cost < walk_cost):
        mark_holders(tidsets, items, scratch)
        for item in range(len(joints)):
            joints[item] = count_marked(tidsets, scratch.mask, item)
        return
    for item in range(len(joints)):
        joints[item] = 0
    for basket in scratch.holders[: find_holders(tidsets, items, scratch)]:
        for item in tidsets.row_items[tidsets.row_starts[basket] : tidsets.row_starts[basket + 1]]:
            joints[item] += 1


@slicer
def unite(left: Array, right: Array, scratch: Scratch) -> Array:
    for index in range(len(left)):
        scratch.items[index] = left[index]
    for index in range(len(right)):
        scratch.items[len(left) + index] = right[index]
    return scratch.items[: len(left) + len(right)]
