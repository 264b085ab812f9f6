"""Between lists of baskets and portable Roaring bitmaps."""

from array import array
from itertools import pairwise

import numpy as np
import pyarrow as pa
from pyroaring import BitMap

from dbmine.kernels.compiler import Array
from dbmine.kernels.lists import join_spans
from dbmine.miners.lists import Lists, offsets

BATCH = 1024  # Bitmaps decoded at a time, so that their copies stay small.


def encode(holders: Lists) -> pa.Table:
    """A row of (id, count, bitmap) for each item that has baskets."""
    present = np.flatnonzero(holders.sizes)
    # pyroaring is many times faster on an array.array than on anything else.
    positions = array("I")
    positions.frombytes(holders.values.data.cast("B"))
    bounds = [*holders.starts[present].tolist(), len(positions)]
    # By position for speed: no copy-on-write, and no search for runs, which shuffled baskets rarely have.
    bitmaps = [BitMap(positions[begin:end], False, False).serialize() for begin, end in pairwise(bounds)]
    return pa.table({"id": present, "count": holders.sizes[present], "bitmap": pa.array(bitmaps, pa.binary())})


def decode(items: Array, bases: Array, counts: Array, bitmaps: pa.Array, item_count: int) -> Lists:
    """Each item's baskets, from bitmaps whose offsets count from their segment's entry in `bases`."""
    order = np.lexsort([bases, items])
    starts = offsets(counts[order])
    values = np.empty(starts[-1], np.uint32)
    for first in range(0, len(order), BATCH):
        batch = order[first : first + BATCH]
        decoded = b"".join(map(BitMap.to_array, map(BitMap.deserialize, bitmaps.take(batch).to_pylist())))
        values[starts[first] : starts[first + len(batch)]] = np.frombuffer(decoded, np.uint32)
    if bases.any():
        join_spans(starts[:-1], starts[1:], values, bases[order], values)
    return Lists(starts[np.searchsorted(items[order], np.arange(item_count + 1))], values)
