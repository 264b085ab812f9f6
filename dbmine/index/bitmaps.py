"""Between lists of baskets and portable Roaring bitmaps."""

from array import array
from itertools import pairwise

import numpy as np
import pyarrow as pa
from pyroaring import BitMap

from dbmine.kernels.compiler import Array
from dbmine.kernels.lists import join_spans
from dbmine.miners.lists import Lists, offsets


def encode(holders: Lists) -> pa.Table:
    """A row of (id, count, bitmap) for each item that has baskets. Ids count from 1."""
    present = np.flatnonzero(holders.sizes)
    # pyroaring is many times faster on an array.array than on anything else.
    positions = array("I")
    positions.frombytes(holders.values.data.cast("B"))
    bounds = [*holders.starts[present].tolist(), len(positions)]
    bitmaps = [BitMap(positions[begin:end]).serialize() for begin, end in pairwise(bounds)]
    return pa.table({"id": present + 1, "count": holders.sizes[present], "bitmap": pa.array(bitmaps, pa.binary())})


def decode(items: Array, bases: Array, counts: Array, bitmaps: pa.Array, item_count: int) -> Lists:
    """Each item's baskets, from bitmaps whose offsets count from their segment's entry in `bases`."""
    order = np.lexsort([bases, items])
    positions = array("I")
    for bitmap in bitmaps.take(order).to_pylist():
        positions += BitMap.deserialize(bitmap).to_array()
    values, starts = np.frombuffer(positions, np.uint32), offsets(counts[order])
    if len(values) != starts[-1]:
        raise ValueError("a bitmap does not match its count")
    if bases.any():
        join_spans(starts[:-1], starts[1:], values, bases[order], values)
    return Lists(starts[np.searchsorted(items[order], np.arange(item_count + 1))], values)
