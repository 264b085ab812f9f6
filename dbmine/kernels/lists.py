"""Counting sorts that turn (basket, item) pairs into lists per basket or per item."""

from dbmine.kernels.compiler import Array, kernel


@kernel
def bucket(keys: Array, values: Array, starts: Array, grouped: Array) -> None:
    """Group `values` by key. `starts` arrives zeroed, two longer than the number of keys."""
    for key in keys:
        starts[key + 2] += 1
    for slot in range(2, len(starts)):
        starts[slot] += starts[slot - 1]
    for entry in range(len(keys)):
        slot = keys[entry] + 1
        grouped[starts[slot]] = values[entry]
        starts[slot] += 1


@kernel
def count_distinct(starts: Array, values: Array, last_list: Array, sizes: Array) -> None:
    """For each value, the number of lists that hold it."""
    for owner in range(len(starts) - 1):
        for value in values[starts[owner] : starts[owner + 1]]:
            sizes[value] += last_list[value] != owner
            last_list[value] = owner


@kernel
def invert_distinct(starts: Array, values: Array, last_list: Array, ends: Array, inverted: Array) -> None:
    """For each value, the lists that hold it: ascending, and each once."""
    for owner in range(len(starts) - 1):
        for value in values[starts[owner] : starts[owner + 1]]:
            ends[value] += last_list[value] != owner
            last_list[value] = owner
            inverted[ends[value] - 1] = owner


@kernel
def count_in_spans(begins: Array, ends: Array, values: Array, sizes: Array) -> None:
    for span in range(len(begins)):
        for value in values[begins[span] : ends[span]]:
            sizes[value] += 1


@kernel
def invert_spans(begins: Array, ends: Array, values: Array, cursors: Array, inverted: Array) -> None:
    """For each value, the spans that hold it, written from `cursors[value]` on."""
    for span in range(len(begins)):
        for value in values[begins[span] : ends[span]]:
            inverted[cursors[value]] = span
            cursors[value] += 1


@kernel
def cut_spans(begins: Array, ends: Array, values: Array, bound: int, cuts: Array) -> None:
    """Where each ascending span reaches `bound`."""
    for span in range(len(begins)):
        low, high = begins[span], ends[span]
        while low < high:
            middle = (low + high) >> 1
            if values[middle] < bound:
                low = middle + 1
            else:
                high = middle
        cuts[span] = low


@kernel
def join_spans(begins: Array, ends: Array, values: Array, joined: Array) -> None:
    size = 0
    for span in range(len(begins)):
        source, target = values[begins[span] : ends[span]], joined[size:]
        for entry in range(len(source)):
            target[entry] = source[entry]
        size += len(source)


@kernel
def keep_marked(starts: Array, values: Array, marks: Array, ends: Array, kept: Array, first: int, last: int) -> None:
    """Write the values whose bit is set, from each list's own start to its entry in `ends`."""
    for owner in range(first, last):
        end = starts[owner]
        for value in values[end : starts[owner + 1]]:
            kept[end] = value
            end += marks[value >> 3] >> (value & 7) & 1
        ends[owner] = end
