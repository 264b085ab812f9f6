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
from dbmine.index.items import Itemising
from dbmine.index.layout import SEGMENT_BITS
from dbmine.progress import Report
from dbmine.session import Connection
from dbmine.sqltext import with_steps


@dataclass
class Stage:
    connection: Connection
    itemising: Itemising
    report: Report
    cells: str = ""
    segments: list[Segment] = field(default_factory=list)
    first_segment: int = 0
    segment_size: int = 1
    _tables: set[str] = field(default_factory=set)

    def put(self, table: str, query: str) -> int:
        self._tables.add(table)
        # A complaint from a UDF must not abort the caller's transaction.
        with watch.watching(lenient=True) as listener:
            if "dbmine_token" in query:
                query = with_steps({"dbmine_token": f"SELECT {listener.token} AS token"}, f"FROM ({query})")
            ((count,),) = session.execute(self.connection, f"CREATE OR REPLACE TEMP TABLE {table} AS {query}")
        if listener.errors:
            raise listener.errors[0]
        return count

    def drop(self, *tables: str) -> None:
        if tables:
            session.execute(self.connection, ";".join(f"DROP TABLE IF EXISTS temp.main.{table}" for table in tables))
        self._tables -= set(tables)

    def value(self, query: str) -> Any:
        return session.execute(self.connection, query)[0][0]

    def read(self, rows: str, condition: str = "true") -> dict[str, Any]:
        """Copy source rows, and return the fingerprint of the copy."""
        self.report("reading the source", 0.0)
        reading = self.itemising.reading
        self.put("dbmine_rows", f"FROM {reading.keyed(rows)} AS source WHERE {condition}")
        return self.value(reading.fingerprint("dbmine_rows", self.itemising.hierarchy))

    def name_items(self, all_rows: str | None = None) -> str:
        """Map the staged values to items, and return the quantile bins. Bins are cut over `all_rows` if given."""
        self.report("naming items", 0.25)
        itemising, wide = self.itemising, self.itemising.reading.shape.wide
        self.cells = f"({itemising.cells('dbmine_rows')})"
        if wide:
            self.put("dbmine_cells", f"FROM {self.cells}")
            self.cells = "dbmine_cells"
        rows, cells = "dbmine_rows", self.cells
        if wide and all_rows:
            rows, cells = all_rows, f"({itemising.cells(itemising.reading.keyed(all_rows))})"
        for table, query in itemising.dictionary(rows, cells).items():
            self.put(table, query)
        if itemising.hierarchy and (cycle := self.value(f"SELECT {itemising.cycle}")):
            raise Error(cycle)
        items = self.put(
            "dbmine_items", f"SELECT (row_number() OVER ())::INTEGER AS id, * FROM ({itemising.cell_counts})"
        )
        layout.check_limit(items, layout.MAX_ITEMS, "distinct items")
        if not wide:
            return ""
        # Text for a time with a zone follows the session's zone, so a change of zone changes items too.
        labels = "(list(DISTINCT item ORDER BY item) FILTER (by_quantile))::VARCHAR"
        return self.value(f"SELECT concat(current_setting('TimeZone'), {labels}) FROM dbmine_dictionary")

    def number_baskets(self, kept: list[Segment], kept_entries: int) -> None:
        """Give the staged baskets positions in new segments. Key order keeps recent baskets together."""
        self.report("numbering baskets", 0.35)
        reading = self.itemising.reading
        sums = "count(*) AS dbmine_row_count", f"sum({reading.row_hash}) AS dbmine_hash"
        number = f"row_number() OVER (ORDER BY {', '.join(reading.keys)}) - 1"
        entries = self.value("SELECT coalesce(sum(count), 0) FROM dbmine_items")
        layout.check_limit(entries + kept_entries, layout.MAX_ENTRIES, "pairs of basket and item")
        baskets = self.put("dbmine_baskets", reading.baskets("dbmine_rows", number, sums))
        layout.check_limit(baskets + sum(segment.baskets for segment in kept), layout.MAX_BASKETS, "baskets")
        self.first_segment = max((segment.segment + 1 for segment in kept), default=0)
        self.segment_size = max(1, min(1 << SEGMENT_BITS, layout.SEGMENT_ENTRIES * baskets // max(entries, 1)))
        totals = session.execute(
            self.connection,
            f"""SELECT dbmine_position // {self.segment_size} + {self.first_segment}, count(*),
                sum(dbmine_row_count), sum(dbmine_hash), any_value({reading.variation("dbmine_baskets")})
            FROM dbmine_baskets GROUP BY 1 ORDER BY 1""",
        )
        if totals and totals[0][-1]:
            raise Error(totals[0][-1])
        self.segments = [Segment(*row[:-1]) for row in totals]

    @property
    def baskets(self) -> str:
        """The staged baskets as they are stored."""
        size = self.segment_size
        position = f"(dbmine_position // {size} + {self.first_segment} << {SEGMENT_BITS}) + dbmine_position % {size}"
        return f"SELECT * REPLACE ({position} AS dbmine_position) FROM ({self.itemising.reading.named_baskets('dbmine_baskets')})"

    def encode(self) -> None:
        """Fill dbmine_bitmaps, holding one segment in memory at a time."""
        from dbmine.index.bitmaps import encode
        from dbmine.miners.baskets import holders_from_entries

        self.report("pairing baskets and items", 0.5)
        entries = self.itemising.entries(self.cells, "dbmine_baskets", "dbmine_items")
        entries = f"(SELECT position::INTEGER AS position, id - 1 AS id FROM ({entries}))"
        if len(self.segments) > 1:
            self.put("dbmine_entries", f"FROM {entries}")
            self.drop("dbmine_rows", "dbmine_cells")
            entries = "dbmine_entries"
        items = self.value("SELECT count(*) FROM dbmine_items")
        self.put(
            "dbmine_bitmaps", "SELECT 0 AS segment, item, 0 AS count, ''::BLOB AS bitmap FROM dbmine_items LIMIT 0"
        )
        for number, segment in enumerate(self.segments):
            self.report("writing bitmaps", 0.75 + 0.2 * number / len(self.segments))
            first = number * self.segment_size
            within = f"position BETWEEN {first} AND {first + segment.baskets - 1}" if len(self.segments) > 1 else "true"
            query = f"SELECT id, position - {first} FROM {entries} WHERE {within}"
            ids, positions = session.relation(self.connection, query).to_arrow_table().columns
            bitmaps = encode(holders_from_entries(ids.to_numpy(), positions.to_numpy(), items, segment.baskets))
            with session.registered(self.connection, "dbmine_encoded", bitmaps):
                session.execute(
                    self.connection,
                    f"""INSERT INTO dbmine_bitmaps SELECT {segment.segment}, item, encoded.count, bitmap
                    FROM dbmine_encoded AS encoded JOIN dbmine_items USING (id)""",
                )


@contextmanager
def staging(connection: Connection, itemising: Itemising, report: Report) -> Iterator[Stage]:
    stage = Stage(connection, itemising, report)
    try:
        yield stage
    finally:
        with suppress(duckdb.TransactionException):  # An aborted transaction takes the tables with it.
            stage.drop(*stage._tables)
