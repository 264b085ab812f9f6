"""Portable Roaring bitmaps, as 16-bit words, many to a call: pyroaring's cost per bitmap would outweigh the mining.

A bitmap is a cookie and its number of containers; each container's upper bits and size less one; each one's offset
in bytes; and then the containers. Run containers are never written, so they are not read either.
"""

from dbmine.kernels.bits import load_word, lowest_bit
from dbmine.kernels.compiler import Array, inline, kernel

COOKIE = 12346
HEADER = CONTAINER_HEADER = 4
BITSET = 4096  # The words of a bitset. A container with more values than that is one, and otherwise lists them.


@inline
def _container_end(values: Array, begin: int) -> int:
    end = begin + 1
    while end < len(values) and values[end] >> 16 == values[begin] >> 16:
        end += 1
    return end


@inline
def _put_pair(words: Array, at: int, number: int) -> None:
    words[at], words[at + 1] = number & 0xFFFF, number >> 16


@kernel
def measure_bitmaps(starts: Array, values: Array, containers: Array, sizes: Array) -> None:
    """The containers and words that each ascending list needs."""
    for index in range(len(sizes)):
        listed, begin, count, size = values[starts[index] : starts[index + 1]], 0, 0, HEADER
        while begin < len(listed):
            end = _container_end(listed, begin)
            count, size, begin = count + 1, size + CONTAINER_HEADER + min(end - begin, BITSET), end
        containers[index], sizes[index] = count, size


@kernel
def write_bitmaps(starts: Array, values: Array, containers: Array, word_starts: Array, words: Array) -> None:
    """`words` arrives zeroed."""
    for index in range(len(containers)):
        listed, bitmap = values[starts[index] : starts[index + 1]], words[word_starts[index] :]
        count, begin = containers[index], 0
        _put_pair(bitmap, 0, COOKIE)
        _put_pair(bitmap, 2, count)
        at = HEADER + CONTAINER_HEADER * count
        for container in range(count):
            members, body = listed[begin : _container_end(listed, begin)], bitmap[at:]
            bitmap[HEADER + 2 * container], bitmap[HEADER + 2 * container + 1] = members[0] >> 16, len(members) - 1
            _put_pair(bitmap, HEADER + 2 * (count + container), 2 * at)
            if len(members) > BITSET:
                for value in members:
                    body[(value & 0xFFFF) >> 4] |= 1 << (value & 15)
            else:
                for place in range(len(members)):
                    body[place] = members[place] & 0xFFFF
            begin, at = begin + len(members), at + min(len(members), BITSET)


@inline
def _read_bitset(body: Array, base: int, target: Array) -> bool:
    size = 0
    for first in range(0, BITSET, 4):
        word = load_word(body, first)
        while word:
            if size == len(target):
                return False
            target[size] = base + 16 * first + lowest_bit(word)
            size += 1
            word &= word - 1
    return size == len(target)


@inline
def _read_bitmap(bitmap: Array, base: int, target: Array) -> bool:
    """Whether the bitmap is well formed and fills `target` exactly."""
    if len(bitmap) < HEADER or bitmap[0] != COOKIE or len(bitmap) < HEADER + CONTAINER_HEADER * bitmap[2]:
        return False
    at, filled = HEADER + CONTAINER_HEADER * bitmap[2], 0
    for container in range(bitmap[2]):
        upper, size = base + (bitmap[HEADER + 2 * container] << 16), bitmap[HEADER + 2 * container + 1] + 1
        body, members = bitmap[at:], target[filled : filled + size]
        at, filled = at + min(size, BITSET), filled + size
        if at > len(bitmap) or filled > len(target):
            return False
        if size <= BITSET:
            for place in range(size):
                members[place] = upper + body[place]
        elif not _read_bitset(body, upper, members):
            return False
    return at == len(bitmap) and filled == len(target)


@kernel
def read_bitmaps(
    word_starts: Array, words: Array, bases: Array, begins: Array, ends: Array, values: Array, first: int, last: int
) -> bool:
    """Write each bitmap's members, plus its base, to values[begin:end]. False if one cannot be read."""
    for index in range(first, last):
        bitmap = words[word_starts[index] : word_starts[index + 1]]
        if not _read_bitmap(bitmap, bases[index], values[begins[index] : ends[index]]):
            return False
    return True
