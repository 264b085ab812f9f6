"""Collects numbered (basket, item) pairs by segment, and turns them into bitmaps."""

from collections import defaultdict

import numpy as np
import pyarrow as pa

from dbmine.index import storage
from dbmine.index.bitmaps import encode
from dbmine.kernels.compiler import Array
from dbmine.miners.search.lists import Lists
from dbmine.miners.search.runner import Runner


def segment_sizes(baskets: int) -> list[int]:
    return [min(storage.SEGMENT_BASKETS, baskets - first) for first in range(0, baskets, storage.SEGMENT_BASKETS)]


class Entries:
    """Baskets fill segments in the order of their numbers. `earlier` pairs count towards the limit too."""

    def __init__(self, earlier: int) -> None:
        self.count = earlier
        self._pieces: defaultdict[int, list[tuple[Array, Array]]] = defaultdict(list)

    def add(self, baskets: Array, items: Array) -> None:
        self.count += len(items)
        storage.check_limit(self.count, storage.MAX_ENTRIES, "pairs of basket and item")
        if not len(baskets):
            return
        first, last = (int(basket) // storage.SEGMENT_BASKETS for basket in (baskets.min(), baskets.max()))
        if first == last:
            narrow = items.astype(np.min_scalar_type(items.max()), copy=False)
            self._pieces[first].append((baskets - first * storage.SEGMENT_BASKETS if first else baskets, narrow))
            return
        segments = baskets // storage.SEGMENT_BASKETS
        offsets = Lists.group(segments, baskets - segments * storage.SEGMENT_BASKETS, last + 1)
        grouped = Lists.group(segments, items, last + 1)
        for segment in np.flatnonzero(grouped.sizes).tolist():
            # Copies, so that each segment's memory can go once it is encoded.
            self._pieces[segment].append((offsets[segment].copy(), grouped[segment].copy()))

    def bitmaps(self, baskets: int, items: int, runner: Runner) -> pa.Table:
        """Rows of (id, count, bitmap, segment)."""
        sizes = segment_sizes(baskets) or [0]
        tables: dict[int, pa.Table] = {}

        def encode_segments(first: int, last: int) -> None:
            for segment in range(first, last):
                pieces = self._pieces.pop(segment, [np.empty((2, 0), np.uint32)])
                offsets, ids = map(np.concatenate, zip(*pieces, strict=True))
                del pieces
                rows = Lists.group(offsets, ids, sizes[segment])
                del offsets, ids
                table = encode(rows.invert_distinct(items))
                tables[segment] = table.append_column("segment", [np.full(len(table), segment, np.int32)])

        runner.each(lambda: encode_segments, len(sizes), self.count)
        return pa.concat_tables(tables[segment] for segment in range(len(sizes)))
