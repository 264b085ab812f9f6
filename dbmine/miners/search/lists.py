"""Lists of integers in two flat arrays: baskets per item, items per basket, items per rule."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from dbmine.kernels import lists as kernels
from dbmine.kernels.compiler import Array
from dbmine.miners.search.runner import Runner


def offsets(sizes: Array) -> Array:
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


@dataclass(frozen=True)
class Lists:
    starts: Array  # int64, one longer than the number of lists
    values: Array  # 32-bit

    @classmethod
    def empty(cls, lists: int) -> Self:
        return cls(np.zeros(lists + 1, np.int64), np.empty(0, np.uint32))

    @classmethod
    def group(cls, keys: Array, values: Array, lists: int) -> Self:
        """List k holds the values whose key is k, in their given order."""
        starts, grouped = np.zeros(lists + 2, np.int64), np.empty(len(values), np.uint32)
        kernels.bucket(_unsigned(keys), _unsigned(values), starts, grouped)
        return cls(starts[:-1], grouped)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: int) -> Array:
        return self.values[self.starts[index] : self.starts[index + 1]]

    @property
    def sizes(self) -> Array:
        return np.diff(self.starts)

    @property
    def owners(self) -> Array:
        """The list that each value is in."""
        return np.repeat(np.arange(len(self), dtype=np.uint32), self.sizes)

    def tally(self, width: int) -> Array:
        """How often each value below `width` occurs."""
        counts = np.zeros(width, np.int64)
        kernels.count_in_spans(self.starts[:1].copy(), self.starts[-1:].copy(), self.values, counts)
        return counts

    def take(self, chosen: Array) -> "Lists":
        return self.spans(self.starts[:-1][chosen], self.starts[1:][chosen])

    def spans(self, begins: Array, ends: Array) -> "Lists":
        """A list for each values[begin:end]."""
        starts = offsets(ends - begins)
        values = np.empty(starts[-1], np.uint32)
        kernels.join_spans(begins, ends, self.values.view(np.uint32), values)
        return Lists(starts, values.view(self.values.dtype))

    def among(self, kept: Array, width: int, runner: Runner) -> "Lists":
        """The lists with only the values in `kept`. All are below `width`."""
        flags = np.zeros(width, bool)
        flags[kept] = True
        marks = np.packbits(flags, bitorder="little")  # As bits, they stay in cache.
        ends, values = np.empty(len(self), np.int64), np.empty_like(self.values)
        keep = partial(kernels.keep_marked, self.starts, self.values, marks, ends, values)
        runner.each(lambda: keep, len(self), len(values))
        return Lists(self.starts, values).spans(self.starts[:-1], ends)

    def padded(self, filler: int) -> Array:
        """A matrix with a row per list."""
        sizes = self.sizes
        matrix = np.full((len(self), sizes.max(initial=0)), filler, np.int32)
        matrix[np.arange(matrix.shape[1]) < sizes[:, None]] = self.values
        return matrix

    def invert_distinct(self, width: int) -> "Lists":
        """For each value below `width`, the lists that hold it. Repeats within a list count once."""
        sizes, last_list = np.zeros(width, np.int64), np.full(width, -1, np.int32)
        kernels.count_distinct(self.starts, self.values, last_list, sizes)
        starts = offsets(sizes)
        inverted = np.empty(starts[-1], np.uint32)
        last_list.fill(-1)
        kernels.invert_distinct(self.starts, self.values, last_list, starts[:-1].copy(), inverted)
        return Lists(starts, inverted)

    def invert(self, chosen: Array, width: int, runner: Runner) -> "Lists":
        """For each value below `width`, the places in `chosen` of the ascending lists that hold it."""
        begins, ends = self.starts[:-1][chosen], self.starts[1:][chosen]
        entries = int((ends - begins).sum())
        # Working through the values in blocks keeps the scattered writes in cache, and lets threads share them.
        blocks = max(1, min(max(runner.threads, width >> 15), entries // (8 * len(chosen) + 50_000)))
        cuts = [begins, *(np.empty_like(begins) for _ in range(blocks - 1)), ends]
        for block in range(1, blocks):
            kernels.cut_spans(cuts[block - 1], ends, self.values, width * block // blocks, cuts[block])
        cursors = np.zeros(width, np.int64)
        inverted = np.empty(entries, np.uint32)

        def count(first: int, last: int) -> None:
            for block in range(first, last):
                kernels.count_in_spans(cuts[block], cuts[block + 1], self.values, cursors)

        def fill(first: int, last: int) -> None:
            for block in range(first, last):
                kernels.invert_spans(cuts[block], cuts[block + 1], self.values, cursors, inverted)

        runner.each(lambda: count, blocks, entries)
        starts = offsets(cursors)
        cursors[:] = starts[:-1]
        runner.each(lambda: fill, blocks, entries)
        return Lists(starts, inverted)


def _unsigned(values: Array) -> Array:
    """One array type for every caller, so that a kernel is compiled once."""
    view = np.ascontiguousarray(values.view(np.uint32) if values.dtype == np.int32 else values, np.uint32).view()
    view.flags.writeable = False
    return view
