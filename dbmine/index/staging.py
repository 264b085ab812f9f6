"""Temporary tables that hold source rows on their way into an index. DuckDB can spill them to disk."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import duckdb

from dbmine import session, watch
from dbmine.errors import Error
from dbmine.index import layout
from dbmine.index.definition import Segment
from dbmine.index.fingerprints import fingerprint, placed_hash
from dbmine.index.items import Itemising
from dbmine.progress import Report
from dbmine.session import Connection
from dbmine.sqltext import commas, with_steps


@dataclass(frozen=True)
class Kept:
    """The part of an index that stays, and so counts towards its limits."""

    segments: list[Segment] = field(default_factory=list)
    entries: int = 0
    bytes: int = 0


@dataclass
class Stage:
    """Call read, name_items and cut_segments in turn. They end in the tables dbmine_bitmaps and dbmine_baskets."""

    connection: Connection
    itemising: Itemising
    report: Report
    rows: int = 0
    is_sorted: bool = False
    items: int = 0
    segments: list[Segment] = field(default_factory=list)
    tables: set[str] = field(default_factory=set)

    def put(self, table: str, query: str, append: bool = False) -> int:
        self.tables.add(table)
        # A complaint from a UDF must not abort the caller's transaction.
        with watch.watching(lenient=True) as listener:
            statement = f"INSERT INTO {table}" if append else f"CREATE OR REPLACE TEMP TABLE {table} AS"
            ((count,),) = session.execute(self.connection, f"{statement} {listener.sign(query)}")
        if listener.errors:
            raise listener.errors[0]
        return count

    def value(self, query: str) -> Any:
        return session.execute(self.connection, query)[0][0]

    def _in_key_order(self, query: str) -> str:
        """Sorted, each segment's rows group and join in memory, and recent baskets, which change most, lie together."""
        self.is_sorted = True
        return f"{query} ORDER BY {commas(f'{key} ASC' for key in self.itemising.reading.keys)}"

    def read(self, rows: str, condition: str = "true") -> None:
        self.report("reading the source", 0.0)
        self.is_sorted = False
        query = f"FROM {self.itemising.reading.keyed(rows)} AS source WHERE {condition}"
        # Rows for several segments must be sorted, and doing it now saves writing them twice.
        if condition == "true" and session.estimated_rows(self.connection, query) > layout.SEGMENT_CELLS:
            query = self._in_key_order(query)
        self.rows = self.put("dbmine_rows", query)

    def fingerprint(self, condition: str = "true") -> dict[str, Any]:
        rows = f"(FROM dbmine_rows WHERE {condition})"
        return self.value(fingerprint(self.itemising.reading, rows, self.itemising.hierarchy))

    def name_items(self, all_rows: str | None = None) -> str:
        """Map the staged values to items, and return the quantile bins. Bins are cut over `all_rows` if given."""
        self.report("naming items", 0.4 if self.is_sorted else 0.1)
        itemising, wide = self.itemising, self.itemising.reading.shape.wide
        rows = itemising.reading.keyed(all_rows) if wide and all_rows else "dbmine_rows"
        steps = itemising.dictionary(rows, f"({itemising.cells(rows)})")
        if itemising.is_mapped:
            for table, query in steps.items():
                self.put(table, query)
            steps = {}
        if itemising.hierarchy and (cycle := self.value(f"SELECT {itemising.cycle}")):
            raise Error(cycle)
        numbered = f"SELECT (row_number() OVER ())::INTEGER - 1 AS id, * FROM ({itemising.cell_counts})"
        self.items = self.put("dbmine_items", with_steps(steps, numbered))
        layout.check_limit(self.items, layout.MAX_ITEMS, "distinct items")
        if not wide:
            return ""
        labels = "list(DISTINCT item ORDER BY item ASC) FILTER (by_quantile)"
        return self.value(f"SELECT coalesce(({labels})::VARCHAR, '') FROM dbmine_dictionary")

    def _slices(self, rows_each: int) -> Iterator[tuple[str, float]]:
        """Runs of about so many staged rows that split no basket, each with the share of all rows before it."""
        if self.rows <= rows_each:
            yield "dbmine_rows", 0
            return
        if not self.is_sorted:
            self.report("sorting rows", 0.15)
            self.put("dbmine_rows", self._in_key_order("FROM dbmine_rows"))
        reading, rows = self.itemising.reading, self.rows
        base, start, size = self.value("SELECT coalesce(min(rowid), 0) FROM dbmine_rows"), 0, rows_each
        same_key = " AND ".join(f"earlier.{key} IS NOT DISTINCT FROM cut.{key}" for key in reading.keys)
        while start + size < rows:
            end = self.value(f"""
                SELECT min(earlier.rowid) - {base} FROM dbmine_rows AS earlier, dbmine_rows AS cut
                WHERE cut.rowid = {base + start + size} AND {same_key}
                    AND earlier.rowid BETWEEN {base + start} AND {base + start + size}
            """)
            if end > start:
                yield f"(FROM dbmine_rows WHERE rowid >= {base + start} AND rowid < {base + end})", start / rows
            start, size = end, rows_each if end > start else 2 * size
        yield f"(FROM dbmine_rows WHERE rowid >= {base + start})", start / max(rows, 1)

    def _number_baskets(self, rows: str, number: int, append: bool) -> Segment:
        reading = self.itemising.reading
        sums = "count(*) AS dbmine_row_count", f"sum({placed_hash(reading)}) AS dbmine_hash"
        baskets = self.put("dbmine_grouped", reading.baskets(rows, sums))
        totals = (
            f"coalesce(sum(dbmine_row_count), 0), coalesce(sum(dbmine_hash), 0), {reading.variation('dbmine_grouped')}"
        )
        row_count, hash_sum, variation = self.value(f"SELECT ({totals}) FROM dbmine_grouped")
        if variation:
            raise Error(variation)
        position = f"{number << layout.SEGMENT_BITS}::BIGINT + dbmine_position"
        self.put("dbmine_baskets", reading.named_baskets("dbmine_grouped", position), append)
        return Segment(number, baskets, row_count, hash_sum)

    def _encode(self, rows: str, segment: Segment, append: bool) -> int:
        """Return the size of the segment's bitmaps."""
        from dbmine.index.bitmaps import encode
        from dbmine.miners.baskets import holders_from_entries

        entries = self.itemising.entries(f"({self.itemising.cells(rows)})", "dbmine_grouped", "dbmine_items")
        positions, ids = session.relation(self.connection, entries).to_arrow_table().columns
        bitmaps = encode(holders_from_entries(ids.to_numpy(), positions.to_numpy(), self.items, segment.baskets))
        named = f"""SELECT {segment.segment} AS segment, item, encoded.count::INTEGER AS count, bitmap
            FROM dbmine_encoded AS encoded JOIN dbmine_items USING (id)"""
        with session.registered(self.connection, {"dbmine_encoded": bitmaps}):
            self.put("dbmine_bitmaps", named, append)
        return bitmaps["bitmap"].nbytes

    def cut_segments(self, kept: Kept, counted_rows: int | None = None) -> None:
        """Index the staged rows, one segment in memory at a time. `counted_rows` is what name_items saw, if more."""
        cells = self.value("SELECT coalesce(sum(count), 0) FROM dbmine_items")
        layout.check_limit(
            cells + kept.entries * (counted_rows is None), layout.MAX_ENTRIES, "pairs of basket and item"
        )
        rows = counted_rows or self.rows
        number = max((segment.segment + 1 for segment in kept.segments), default=0)
        size, baskets = kept.bytes, sum(segment.baskets for segment in kept.segments)
        for index, (part, done) in enumerate(self._slices(max(1, layout.SEGMENT_CELLS * rows // max(cells, rows, 1)))):
            self.report("writing bitmaps", 0.5 + 0.45 * done)
            segment = self._number_baskets(part, number + index, append=index > 0)
            layout.check_limit(baskets := baskets + segment.baskets, layout.MAX_BASKETS, "baskets")
            layout.check_limit(
                size := size + self._encode(part, segment, index > 0), layout.MAX_BYTES, "bytes of bitmaps"
            )
            self.segments += [segment] * (segment.baskets > 0)


@contextmanager
def staging(connection: Connection, itemising: Itemising, report: Report) -> Iterator[Stage]:
    stage = Stage(connection, itemising, report)
    try:
        yield stage
    finally:
        with suppress(duckdb.TransactionException):  # An aborted transaction takes the tables with it.
            if stage.tables:
                session.execute(connection, ";".join(f"DROP TABLE IF EXISTS temp.main.{name}" for name in stage.tables))
