"""What runs on executors: pack baskets, deal them to shards, and grow each shard's itemsets.

Items are ranked once for all, the most frequent first. A shard owns every `shards`-th rank, and with it the itemsets
whose last-ranked item that is. To count them it needs only the baskets holding its items, cut off after the last one.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbmine.errors import TooLarge
from dbmine.kernels.compiler import Array
from dbmine.kernels.strata import Strata, tabulate
from dbmine.miners.search.baskets import Baskets
from dbmine.miners.search.itemsets import grow_tree
from dbmine.miners.search.lists import Lists, offsets
from dbmine.miners.search.lookups import rank_itemsets
from dbmine.miners.search.runner import Budget, Runner
from dbmine.miners.search.strata import NOTHING
from dbmine.miners.search.tidsets import make_scratch, tidsets_in_order

PACK_ENTRIES = 2_000_000
DEALT_SCHEMA = "shard int, sizes binary, ranks binary"
COUNTED_SCHEMA = "key long, count long"
GROWN_SCHEMA = "shard int, nodes long, sizes binary, tree binary, error string"


def _packed(lists: pa.ChunkedArray) -> pa.RecordBatch:
    sizes = pc.list_value_length(lists).fill_null(0).to_numpy()
    encoded = pc.list_flatten(lists).combine_chunks().dictionary_encode()
    items = encoded.dictionary
    codes = encoded.indices.fill_null(len(items)).to_numpy().astype(np.uint32)  # NULL is a last item, left off below.
    holders = Lists(offsets(sizes), codes).invert_distinct(len(items) + 1)
    return pa.record_batch(
        {
            "baskets": [len(lists)],
            "items": pa.ListArray.from_arrays([0, len(items)], items),
            "counts": pa.ListArray.from_arrays([0, len(items)], holders.sizes[:-1]),
            "holders": [holders.values[: holders.starts[-2]].tobytes()],
        }
    )


def pack(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """A row per run of baskets: its distinct items, their counts and their baskets. Later passes read only these."""
    waiting: list[pa.Array] = []
    entries = 0
    for batch in batches:
        waiting.append(batch.column(0))
        entries += len(batch.column(0).values) + len(batch)
        if entries >= PACK_ENTRIES:
            yield _packed(pa.chunked_array(waiting))
            waiting, entries = [], 0
    if entries:
        yield _packed(pa.chunked_array(waiting))


def _holders(packed: pa.RecordBatch) -> Lists:
    values = np.frombuffer(bytearray(packed["holders"][0].as_buffer()), np.uint32)
    return Lists(offsets(packed["counts"].flatten().to_numpy()), values)


def _each_run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    return (batch.slice(row, 1) for batch in batches for row in range(len(batch)))


def count_sizes(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for packed in _each_run(batches):
        sizes, counts = np.unique(_holders(packed).tally(packed["baskets"][0].as_py()), return_counts=True)
        yield pa.record_batch({"key": sizes, "count": counts})


@dataclass(frozen=True)
class Tabulating:
    """Counts itemsets by the cell of their baskets' size. The counts add up across partitions."""

    items: pa.Array
    itemsets: Lists
    cell_of_size: Array

    def count(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Rows of a key, which is an itemset's number times the cells plus a cell, and a count."""
        runner, cells = Runner(), int(self.cell_of_size.max()) + 1
        for packed in _each_run(batches):
            own, baskets = packed["items"].flatten(), Baskets.of(packed["baskets"][0].as_py(), _holders(packed))
            places = pc.index_in(self.items.cast(own.type), own).fill_null(-1).to_numpy()
            itemsets = Lists(self.itemsets.starts, places[self.itemsets.values])
            present = np.flatnonzero(np.bincount(itemsets.owners, itemsets.values < 0, len(itemsets)) == 0)
            tidsets, ranked = rank_itemsets(baskets, itemsets.take(present), runner)
            cell_of = self.cell_of_size[baskets.holders.tally(baskets.size)]
            everyone = np.bincount(cell_of, minlength=cells).astype(np.int32)[None]
            strata = Strata(cell_of, np.array([0, cells]), np.empty(0, np.int64), cells > 1, everyone, NOTHING, NOTHING)
            counts = np.empty((len(ranked), cells), np.int32)
            tabulate(tidsets, strata, ranked.starts, ranked.values, counts, make_scratch(tidsets), 0, len(ranked))
            rows, columns = np.nonzero(counts)
            yield pa.record_batch(
                {"key": present[rows] * cells + columns, "count": counts[rows, columns].astype(np.int64)}
            )


@dataclass(frozen=True)
class Sharding:
    ranked_items: pa.Array
    shards: int
    floors: Array
    budget: Budget

    @property
    def _rank_type(self) -> np.dtype:
        return np.min_scalar_type(len(self.ranked_items))

    def _rows(self, packed: pa.RecordBatch) -> Lists:
        """Each basket as ascending ranks."""
        items = packed["items"].flatten()
        holders = _holders(packed)
        ranks = pc.index_in(items, self.ranked_items.cast(items.type)).fill_null(-1).to_numpy()
        order = np.argsort(ranks)[np.count_nonzero(ranks < 0) :]
        rows = holders.invert(order, packed["baskets"][0].as_py(), Runner())
        return Lists(rows.starts, ranks[order].astype(np.uint32)[rows.values])

    def deal(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for row in range(len(batch)):
                rows = self._rows(batch.slice(row, 1))
                owners = rows.owners
                by_shard = Lists.group(rows.values % self.shards, np.arange(len(owners)), self.shards)
                for shard in np.flatnonzero(by_shard.sizes).tolist():
                    entries = by_shard[shard].astype(np.int64)
                    lasts = entries[np.append(owners[entries[1:]] != owners[entries[:-1]], True)]
                    begins = rows.starts[owners[lasts]]
                    cut = rows.spans(begins[lasts > begins], lasts[lasts > begins] + 1)  # One item makes no pair.
                    sizes, ranks = (array.astype(self._rank_type).tobytes() for array in (cut.sizes, cut.values))
                    yield pa.record_batch({"shard": pa.array([shard], pa.int32()), "sizes": [sizes], "ranks": [ranks]})

    def grow(self, dealt: pa.Table) -> pa.Table:
        shard, items = dealt["shard"][0].as_py(), len(self.ranked_items)
        sizes, ranks = (
            np.frombuffer(b"".join(dealt[name].to_pylist()), self._rank_type) for name in ("sizes", "ranks")
        )
        baskets = Baskets.of(len(sizes), Lists(offsets(sizes), ranks.astype(np.uint32)).invert_distinct(items))
        baskets = replace(baskets, roles=baskets.roles * (np.arange(items) % self.shards == shard))
        grown: dict[str, object] = {"shard": shard, "nodes": 0}
        try:
            runner = Runner()
            tree = grow_tree(tidsets_in_order(baskets, np.arange(items), runner), self.floors, self.budget, runner)
            subtrees = np.diff(tree.roots, append=len(tree.nodes))
            owned = baskets.roles > 0
            nodes = tree.nodes[np.repeat(owned, subtrees)]
            grown |= {"nodes": len(nodes), "sizes": subtrees[owned].tobytes(), "tree": nodes.tobytes()}
        except TooLarge as error:  # Raised, it would make Spark try the task again.
            grown["error"] = str(error)
        # Spark insists on the width of offsets that it used itself, which follows a setting.
        is_large = dealt["sizes"].type == pa.large_binary()
        binary, text = (pa.large_binary(), pa.large_string()) if is_large else (pa.binary(), pa.string())
        schema = {"shard": pa.int32(), "nodes": pa.int64(), "sizes": binary, "tree": binary, "error": text}
        return pa.Table.from_pylist([grown], pa.schema(schema))
