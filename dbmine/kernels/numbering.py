"""A hash table that numbers byte strings in the order that they first appear."""

from typing import NamedTuple

from dbmine.kernels.bits import load_word, prefetch
from dbmine.kernels.compiler import Array, inline, kernel

COUNT, USED = range(2)
LOWER = 0xFFFFFFFF
MIXER = 0x2545F4914F6CDD1D
CACHED_SLOTS = 1 << 16
AHEAD = 24  # A larger table lies outside the cache, so slots and records are fetched this many values early.


class Table(NamedTuple):
    slots: Array  # A power of two of them: 0, or 32 bits of a value's hash above its place in `records`.
    records: Array  # From place 1: a value's length above its number, and then its bytes, padded to words.
    state: Array


@inline
def _word(content: Array, at: int, end: int) -> int:
    """Up to eight bytes of a value."""
    word = 0
    if at + 8 <= len(content):
        word = load_word(content, at)
    else:
        for place in range(at, len(content)):
            word |= content[place] << 8 * (place - at)
    return word if at + 8 <= end else word & (1 << 8 * (end - at)) - 1


@inline
def _home(slots: Array, hashed: int) -> int:
    """By the hash's upper bits, so that slots keep their order when the table grows."""
    return (hashed >> 1) * len(slots) >> 31


@inline
def _probe(slots: Array, slot: int, hashed: int) -> int:
    """The first slot from here on that is free or has this hash."""
    while slots[slot] and slots[slot] >> 32 & LOWER != hashed:
        slot = slot + 1 & len(slots) - 1
    return slot


@kernel
def hash_values(starts: Array, content: Array, hashes: Array) -> None:
    for row in range(len(hashes)):
        end = starts[row + 1]
        mixed = end - starts[row]
        for at in range(starts[row], end, 8):
            mixed = (mixed ^ _word(content, at, end)) * MIXER
            mixed ^= mixed >> 32 & LOWER
        hashes[row] = mixed * MIXER >> 32 & LOWER


@inline
def _holds(records: Array, place: int, content: Array, begin: int, end: int) -> bool:
    if records[place] >> 32 != end - begin:
        return False
    difference = 0
    for at in range(begin, end, 8):
        place += 1
        difference |= records[place] ^ _word(content, at, end)
    return difference == 0


@kernel
def number_values(
    table: Table, starts: Array, content: Array, hashes: Array, numbers: Array, new: Array, first: int
) -> int:
    """Number the rows from `first` on, and flag the new values. Return the row at which the table got full."""
    slots, records, state = table
    for row in range(first, len(hashes)):
        if len(slots) > CACHED_SLOTS and row + 2 * AHEAD < len(hashes):
            prefetch(slots, _home(slots, hashes[row + 2 * AHEAD]))
            likely = slots[_probe(slots, _home(slots, hashes[row + AHEAD]), hashes[row + AHEAD])] & LOWER
            prefetch(records, likely)
            prefetch(records, likely + 2)
        begin, end, hashed = starts[row], starts[row + 1], hashes[row]
        slot = _probe(slots, _home(slots, hashed), hashed)
        while slots[slot] and not _holds(records, slots[slot] & LOWER, content, begin, end):
            slot = _probe(slots, slot + 1 & len(slots) - 1, hashed)
        if not slots[slot]:
            place = state[USED]
            if 2 * state[COUNT] >= len(slots) or place + 2 + (end - begin) // 8 > len(records):
                return row
            slots[slot], records[place] = hashed << 32 | place, end - begin << 32 | state[COUNT]
            for at in range(begin, end, 8):
                place += 1
                records[place] = _word(content, at, end)
            state[COUNT], state[USED], new[row] = state[COUNT] + 1, place + 1, True
        numbers[row] = records[slots[slot] & LOWER] & LOWER
    return len(hashes)


@kernel
def spread_slots(old: Array, slots: Array) -> None:
    for entry in old:
        if entry:
            slot = _home(slots, entry >> 32 & LOWER)
            while slots[slot]:
                slot = slot + 1 & len(slots) - 1
            slots[slot] = entry


@kernel
def add_up(groups: Array, hashes: Array, sums: Array) -> None:
    """For each group: its rows, and the sums of their hashes' upper and lower halves."""
    for row in range(len(groups)):
        group = groups[row]
        sums[group, 0] += 1
        sums[group, 1] += hashes[row] >> 32 & LOWER
        sums[group, 2] += hashes[row] & LOWER
