"""Between lists of baskets and portable Roaring bitmaps."""

import numpy as np
import pyarrow as pa
from pyroaring import BitMap

from dbmine.index.storage import SEGMENT_BITS
from dbmine.kernels import roaring
from dbmine.kernels.compiler import Array
from dbmine.miners.search.lists import Lists, offsets
from dbmine.miners.search.runner import Runner
from dbmine.runtime.arrow import raw_values


def encode(holders: Lists) -> pa.Table:
    """A row of (id, count, bitmap) for each item that has baskets."""
    present = np.flatnonzero(holders.sizes)
    starts = offsets(holders.sizes[present])
    containers, sizes = np.empty((2, len(present)), np.int64)
    roaring.measure_bitmaps(starts, holders.values, containers, sizes)
    word_starts = offsets(sizes)
    words = np.zeros(word_starts[-1], np.uint16)
    roaring.write_bitmaps(starts, holders.values, containers, word_starts, words)
    buffers = [None, pa.py_buffer(2 * word_starts), pa.py_buffer(words)]
    bitmaps = pa.Array.from_buffers(pa.large_binary(), len(present), buffers)
    return pa.table({"id": present, "count": np.diff(starts).astype(np.int32), "bitmap": bitmaps})


def decode(items: Array, bases: Array, counts: Array, bitmaps: pa.Array, item_count: int, runner: Runner) -> Lists:
    """Each item's baskets, from bitmaps whose offsets count from their segment's entry in `bases`."""
    order = np.argsort(items.astype(np.int64) << 32 | bases, kind="stable")
    starts, begins = offsets(counts[order]), np.empty(len(order), np.int64)
    begins[order] = starts[:-1]
    values, ends = np.empty(starts[-1], np.uint32), begins + counts
    byte_starts, content = raw_values(bitmaps)
    word_starts, words = byte_starts // 2, content[: len(content) // 2 * 2].view(np.uint16)

    def read(first: int, last: int) -> None:
        if not roaring.read_bitmaps(word_starts, words, bases, begins, ends, values, first, last):
            raise ValueError("not a Roaring bitmap of the stated size")

    runner.each(lambda: read, len(order), len(values) // 8)
    return Lists(starts[offsets(np.bincount(items, minlength=item_count))], values)


def intersect(segments: Array, bitmaps: pa.Array, items: int) -> Array:
    """The positions in all of `items` items' bitmaps, found without decoding them."""
    found = [np.empty(0, np.int64)]
    for segment in np.unique(segments):
        if len(own := np.flatnonzero(segments == segment)) == items:
            common = BitMap.intersection(*(BitMap.deserialize(bitmaps[row].as_py()) for row in own))
            found.append((int(segment) << SEGMENT_BITS) + np.frombuffer(common.to_array(), np.uint32).astype(np.int64))
    return np.concatenate(found)
