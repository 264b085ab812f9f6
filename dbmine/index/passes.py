"""Two ways to number the baskets and items of some rows: as they stream by, or by SQL on a staged copy."""

import math
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbmine.errors import Error
from dbmine.index import storage
from dbmine.index.entries import Entries
from dbmine.index.fingerprints import Totals
from dbmine.index.numbering import Numbering
from dbmine.index.staging import Stage
from dbmine.kernels.compiler import Array
from dbmine.kernels.numbering import add_up
from dbmine.miners.search.lists import Lists
from dbmine.runtime import session
from dbmine.runtime.arrow import plain
from dbmine.runtime.sqltext import commas
from dbmine.sources import wide
from dbmine.sources.rows import SourceRows

BATCH_ROWS = 1 << 17
BATCH_LISTS = 1 << 13
_ALL_KEYS = "dbmine_all_keys"


class PassOverflow(Exception):
    """A source that was read straight in outgrew the memory for one pass."""


class Pass(NamedTuple):
    """What numbering gave, beside the pairs. Baskets and items count from 0."""

    baskets: int
    items: int
    totals: list[Totals]  # For each segment.
    skipped: Totals  # The rows with no key.
    numbered_baskets: str  # A FROM item in the form of SourceRows.baskets.
    item_values: pa.Array | None  # None if they are in the table dbmine_items.


def _group(stage: Stage, rows: str, sums: tuple[str, ...] = ()) -> int:
    """Make the table dbmine_grouped, and return its number of baskets."""
    baskets = stage.put("dbmine_grouped", stage.source_rows.baskets(rows, sums))
    storage.check_limit(baskets, storage.MAX_BASKETS, "baskets")
    if variation := stage.value(f"SELECT {stage.source_rows.variation('dbmine_grouped')}"):
        raise Error(variation)
    return baskets


class _WideCells:
    """Numbers the items in batches of a wide table's rows, once the stage has named them."""

    def __init__(self, stage: Stage) -> None:
        self.columns = list(stage.wide_columns.values())
        self.select = [f"{sql} AS dbmine_cell_{place}" for place, sql in enumerate(stage.wide_columns)]
        self.batch_rows = max(8 * BATCH_ROWS // len(self.columns), 1)
        leaves, ids = session.table(stage.connection, stage.item_queries.codes("dbmine_items")).columns
        self.items_of = Lists.group(
            leaves.to_numpy(), ids.to_numpy(), sum(len(column.items) for column in self.columns)
        )

    def number_items(self, batch: pa.RecordBatch) -> tuple[Array, Array | slice]:
        """Each item's number, and its row. The cells are the batch's last columns."""
        rows, leaves = wide.entries(self.columns, batch.columns[-len(self.columns) :])
        if len(self.items_of.values) == len(self.items_of):
            return self.items_of.values[leaves], rows
        with_ancestors = self.items_of.take(leaves)
        return with_ancestors.values, np.repeat(rows, with_ancestors.sizes)


def _wide_pairs(stage: Stage, rows: str) -> Generator[tuple[Array, Array], None, None]:
    cells = _WideCells(stage)
    query = f"SELECT dbmine_position, {commas(cells.select)} FROM {stage.source_rows.placed(rows, 'dbmine_grouped')}"
    with session.batches(stage.connection, query, cells.batch_rows) as batches:
        for batch in batches:
            items, places = cells.number_items(batch)
            yield batch[0].to_numpy().view(np.uint32)[places], items


def _joined_pairs(stage: Stage, rows: str) -> Generator[tuple[Array, Array], None, None]:
    pairs = stage.item_queries.entries(rows, "dbmine_grouped", "dbmine_items")
    with session.batches(stage.connection, pairs, BATCH_ROWS) as batches:
        for batch in batches:
            yield batch[0].to_numpy().view(np.uint32), batch[1].to_numpy().view(np.uint32)


def join_pass(stage: Stage, rows: str, entries: Entries) -> Pass:
    """For any shape and type, once the stage has named the items."""
    source_rows = stage.source_rows
    baskets = _group(stage, rows, ("count(*) AS dbmine_row_count", f"sum({stage.row_hash}) AS dbmine_hash"))
    totals = session.execute(
        stage.connection,
        f"""SELECT sum(dbmine_row_count), sum(dbmine_hash) FROM dbmine_grouped
        GROUP BY dbmine_position // {storage.SEGMENT_BASKETS} ORDER BY min(dbmine_position) ASC""",
    )
    with closing((_wide_pairs if source_rows.shape.wide else _joined_pairs)(stage, rows)) as batches:
        for pairs in batches:
            entries.add(*pairs)
            stage.advance(entries.count)
    skipped = stage.totals(f"(FROM {rows} WHERE NOT ({source_rows.has_key}))")
    return Pass(baskets, stage.items, [Totals(*sums) for sums in totals], skipped, "dbmine_grouped", None)


class _Scan:
    """Numbers batches of rows. Keys and values have a table each, so that two threads can work on one batch."""

    def __init__(self, source_rows: SourceRows, entries: Entries, cells: _WideCells | None) -> None:
        self.cells = cells
        self.keys, self.entries = list(source_rows.keys), entries
        self.baskets, self.items = Numbering(), Numbering()
        self.sums = np.zeros((1, 3), np.int64)  # A row per segment, after one for the rows with no key.

    def with_keys(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        batch = pa.record_batch(list(map(plain, batch.columns)), [name.lower() for name in batch.column_names])
        if not any(batch[key].null_count for key in self.keys):
            return batch
        keyless = reduce(pc.or_, (batch[key].is_null() for key in self.keys))
        self._add_up(np.zeros(keyless.true_count, np.uint32), batch["dbmine_hash"].filter(keyless))
        return batch.filter(pc.invert(keyless))

    def _add_up(self, groups: Array, hashes: pa.Array) -> None:
        add_up(groups, hashes.to_numpy().view(np.int64), self.sums)

    def number_baskets(self, batch: pa.RecordBatch) -> Array:
        numbers = self.baskets.number(batch[_ALL_KEYS if len(self.keys) > 1 else self.keys[0]], batch.select(self.keys))
        storage.check_limit(self.baskets.count, storage.MAX_BASKETS, "baskets")
        return numbers

    def number_items(self, batch: pa.RecordBatch) -> tuple[Array, Array | slice]:
        """The number of each value that is not NULL, and its row."""
        if self.cells:
            return self.cells.number_items(batch)
        values = batch["dbmine_value"]
        rows: Array | slice = slice(None)
        if pa.types.is_nested(values.type):
            rows = np.repeat(np.arange(len(values)), pc.list_value_length(values).fill_null(0))
            values = plain(pc.list_flatten(values))
        if values.null_count:
            present = values.is_valid().to_numpy(zero_copy_only=False)
            rows, values = np.flatnonzero(present) if isinstance(rows, slice) else rows[present], values.drop_null()
        numbers = self.items.number(values, pa.record_batch({"item": values}))
        storage.check_limit(self.items.count, storage.MAX_ITEMS, "distinct items")
        return numbers, rows

    def record(self, batch: pa.RecordBatch, baskets: Array, items: tuple[Array, Array | slice]) -> None:
        groups = baskets // storage.SEGMENT_BASKETS + 1
        if (missing := int(groups.max(initial=0)) + 1 - len(self.sums)) > 0:
            self.sums = np.vstack([self.sums, np.zeros((missing, 3), np.int64)])
        self._add_up(groups, batch["dbmine_hash"])
        self.entries.add(baskets[items[1]], items[0])

    def run(self, batches: Iterable[pa.RecordBatch], stage: Stage, most_cells: float) -> None:
        """While the pool numbers a batch, this thread records the one before and fetches the next."""
        with ThreadPoolExecutor(min(stage.threads, 2), "dbmine") as pool:
            waiting: list[tuple[pa.RecordBatch, Future[Any], Future[Any]]] = []
            for batch in chain(map(self.with_keys, batches), [None]):
                numbered = [(earlier, baskets.result(), items.result()) for earlier, baskets, items in waiting]
                key_bytes = storage.KEY_COPIES * self.baskets.bytes + storage.BYTES_PER_KEY * self.baskets.count
                if batch is not None:
                    waiting = [(batch, pool.submit(self.number_baskets, batch), pool.submit(self.number_items, batch))]
                for parts in numbered:
                    self.record(*parts)
                    stage.advance(self.entries.count)
                if max(self.entries.count, key_bytes // storage.BYTES_PER_CELL) > most_cells:
                    raise PassOverflow


def stream_pass(stage: Stage, rows: str, entries: Entries) -> Pass:
    """For the types in `stage.streamed`. It takes a fraction of the time, and needs no staged copy."""
    source_rows, cells = stage.source_rows, _WideCells(stage) if stage.source_rows.shape.wide else None
    scan = _Scan(source_rows, entries, cells)
    columns = [*source_rows.keys, f"{stage.row_hash} AS dbmine_hash"]
    if len(source_rows.keys) > 1:
        orders = commas(f"{key}, 'ASC NULLS LAST'" for key in source_rows.keys)
        columns.append(f"create_sort_key({orders}) AS {_ALL_KEYS}")
    columns += cells.select if cells else ["dbmine_value"]
    size = cells.batch_rows if cells else BATCH_LISTS if source_rows.shape.kind == "ITEMS" else BATCH_ROWS
    with session.batches(stage.connection, f"SELECT {commas(columns)} FROM {rows}", size) as batches:
        # A staged copy has been measured already.
        scan.run(batches, stage, stage.pass_cells if rows == stage.source else math.inf)
    keys = pa.Table.from_batches(scan.baskets.firsts)
    stage.register("dbmine_keys", keys.append_column("dbmine_position", [np.arange(len(keys), dtype=np.int32)]))
    typed_keys = commas(f"{key}::{stage.streamed[key]} AS {key}" for key in source_rows.keys)
    baskets = f"(SELECT dbmine_position, {typed_keys} FROM dbmine_keys)"
    if source_rows.kept:
        _group(stage, rows)
        kept = "(SELECT * EXCLUDE (dbmine_position) FROM dbmine_grouped)"
        baskets = f"{kept} JOIN {baskets} USING ({commas(source_rows.keys)})"
    skipped, *totals = (Totals(count, (upper << 32) + lower) for count, upper, lower in scan.sums.tolist())
    if cells:
        return Pass(len(keys), stage.items, totals, skipped, baskets, None)
    items = pa.concat_batches(scan.items.firsts)["item"]
    return Pass(len(keys), len(items), totals, skipped, baskets, items)
