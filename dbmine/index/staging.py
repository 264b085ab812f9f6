"""The temporary tables and frames that hold a source on its way into an index."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import duckdb

from dbmine.errors import Error
from dbmine.index import storage
from dbmine.index.fingerprints import Totals, fingerprint, placed_hash
from dbmine.miners.search.runner import Runner
from dbmine.runtime import listener, session, types
from dbmine.runtime.arrow import array
from dbmine.runtime.progress import Report
from dbmine.runtime.session import Connection
from dbmine.runtime.sqltext import commas, quote, with_steps
from dbmine.sources import wide
from dbmine.sources.items import ItemQueries, WideRules
from dbmine.sources.rows import SourceRows

# Values of these types are equal exactly when their bytes are, and come back from Arrow unchanged.
_STREAMED_TYPES = r"U?(TINYINT|SMALLINT|INTEGER|BIGINT)|DECIMAL\([\d,]+\)|DATE|TIMESTAMP|UUID|VARCHAR"


CELLS_AT_ONCE = 1 << 22  # A wide table's bins are cut for as many columns at a time as hold about this many.


@dataclass
class _Frame:
    """DuckDB holds on to a replaced frame until the transaction ends. This one can let go of its rows."""

    table: Any

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.table.__arrow_c_stream__(requested_schema)


class _Survey(NamedTuple):
    threads: int
    memory_limit: int | None
    types: list[str | None]  # Of each key and the item. Text under a collation has none.


@dataclass
class Stage:
    connection: Connection
    item_queries: ItemQueries
    source: str  # A FROM item in the form of SourceRows.rows.
    report: Report
    cells: int = 0  # About how many pairs of basket and item there are to index.
    items: int = 0
    wide_columns: dict[str, wide.ColumnItems] = field(default_factory=dict)  # By the SQL that reads each.
    tables: set[str] = field(default_factory=set)
    frames: dict[str, _Frame] = field(default_factory=dict)

    @property
    def source_rows(self) -> SourceRows:
        return self.item_queries.source_rows

    @cached_property
    def _survey(self) -> _Survey:
        """No row is read."""
        item = {"ITEM": "dbmine_value", "ITEMS": "dbmine_value[1]"}.get(self.source_rows.shape.kind, "NULL")
        binary = "current_setting('default_collation') = '' AND get_type({0}) = get_type(''::VARCHAR)"
        kind = f"CASE WHEN typeof({{0}}) != 'VARCHAR' OR ({binary}) THEN typeof({{0}}) END"
        types = commas(kind.format(f"first({column})") for column in (*self.source_rows.keys, item))
        memory = "try(parse_formatted_bytes(current_setting('memory_limit')))"
        nothing = f"(FROM {self.source_rows.keyed(self.source)} LIMIT 0)"
        return _Survey(*self.value(f"SELECT (current_setting('threads'), {memory}, [{types}]) FROM {nothing}"))

    @property
    def threads(self) -> int:
        return self._survey.threads

    @property
    def pass_cells(self) -> int:
        """How many pairs to hold at once. They are outside DuckDB's memory, and get as much again."""
        return max((self._survey.memory_limit or 2**63) // storage.BYTES_PER_CELL, storage.LEAST_PASS_CELLS)

    def passes(self, rows: str) -> int:
        """How many shares the baskets of the staged `rows` must be taken in. Long keys may outweigh the pairs."""
        key_bytes = 0
        if self.streamed and self.cells * storage.MOST_KEY_CELLS > self.pass_cells:
            keys = self.source_rows.keys
            length = " + ".join(f"avg(strlen({key}))" if self.streamed[key] == "VARCHAR" else "8" for key in keys)
            each = f"{storage.KEY_COPIES} * ({length}) + {storage.BYTES_PER_KEY}"
            size = f"approx_count_distinct(hash({commas(keys)})) * ({each})"
            key_bytes = int(self.value(f"SELECT coalesce({size}, 0) FROM {rows}"))
        return -(-max(self.cells, key_bytes // storage.BYTES_PER_CELL) // self.pass_cells)

    @cached_property
    def streamed(self) -> dict[str, str]:
        """The type of each key and of `item`, if the rows can be numbered as they stream by."""
        is_wide = self.source_rows.shape.wide  # Its items are numbered by their columns' bins.
        kinds = dict(zip((*self.source_rows.keys, *["item"] * (not is_wide)), self._survey.types, strict=False))
        streamed = {name: kind for name, kind in kinds.items() if kind and re.fullmatch(_STREAMED_TYPES, kind)}
        return streamed if streamed == kinds and (is_wide or not self.item_queries.hierarchy) else {}

    def advance(self, cells: int) -> None:
        self.report("numbering baskets and items", 0.1 + 0.6 * min(cells / max(self.cells, 1), 1))

    def register(self, name: str, frame: Any) -> None:
        if name in self.frames:
            self.frames[name].table = None
        self.frames[name] = _Frame(frame)
        self.connection.register(name, self.frames[name])

    def put(self, table: str, query: str, append: bool = False) -> int:
        self.tables.add(table)
        statement = f"INSERT INTO {table}" if append else f"CREATE OR REPLACE TEMP TABLE {table} AS"
        # A complaint from a UDF must not abort the caller's transaction.
        with listener.listening(lenient=True) as current:
            return self.value(f"{statement} {current.sign(query)}")

    def value(self, query: str) -> Any:
        return session.execute(self.connection, query)[0][0]

    @property
    def row_hash(self) -> str:
        return placed_hash(self.source_rows, self.streamed)

    def totals(self, rows: str) -> Totals:
        return Totals(*self.value(f"SELECT (count(*), coalesce(sum({self.row_hash}), 0)) FROM {rows}"))

    def fingerprint(self, rows: str, hashed: bool) -> dict[str, Any]:
        return self.value(fingerprint(self.source_rows, rows, self.item_queries.hierarchy, self.streamed, hashed))

    def copy(self, condition: str = "true") -> str:
        """Copy the source's rows to a table, which DuckDB can spill to disk, and return its name."""
        self.report("reading the source", 0.0)
        self.cells = self.put("dbmine_rows", f"FROM {self.source_rows.keyed(self.source)} AS source WHERE {condition}")
        if self.streamed and self.source_rows.shape.kind == "ITEMS":
            self.cells = self.value("SELECT coalesce(sum(len(dbmine_value)), 0) FROM dbmine_rows")
        return "dbmine_rows"

    def _wide_leaves(self, rows: str, row_count: int) -> str:
        cells = session.probe(self.connection, f"SELECT unnest(dbmine_value) FROM {rows}")
        rules, runner = WideRules.of(self.source_rows.shape), Runner(self.threads)
        columns = {
            f"dbmine_value.{quote(name)}{'' if re.fullmatch(types.PLAIN, kind) else '::VARCHAR'}": (name, kind)
            for name, kind in zip(cells.columns, map(str, cells.types), strict=True)
        }
        at_once = max(CELLS_AT_ONCE // max(row_count, 1), min(self.threads, 2))
        for first in range(0, len(columns), at_once):
            chosen = list(columns)[first : first + at_once]
            select = commas(f"{sql} AS c{place}" for place, sql in enumerate(chosen))
            table = session.table(self.connection, f"SELECT {select} FROM {rows} WHERE {self.source_rows.has_key}")
            arguments = [(*columns[sql], array(table, f"c{place}"), rules) for place, sql in enumerate(chosen)]
            self.wide_columns.update(
                zip(chosen, runner.map(lambda given: wide.ColumnItems.of(*given), arguments), strict=True)
            )
        self.register("dbmine_wide_items", wide.leaves(list(self.wide_columns.values())))
        return "FROM dbmine_wide_items"

    def name_items(self, rows: str, row_count: int) -> str:
        """Map the values of `rows` to items, unless they stream, and return the quantile bins."""
        if "item" in self.streamed:
            return ""
        self.report("naming items", 0.05)
        item_queries = self.item_queries
        leaves = self._wide_leaves(rows, row_count) if self.source_rows.shape.wide else item_queries.leaves(rows)
        steps = item_queries.dictionary(leaves)
        if item_queries.is_mapped:
            for table, query in steps.items():
                self.put(table, query)
            steps = {}
        if item_queries.hierarchy and (cycle := self.value(f"SELECT {item_queries.cycle}")):
            raise Error(cycle)
        numbered = f"SELECT (row_number() OVER ())::INTEGER - 1 AS id, * FROM ({item_queries.cell_counts})"
        self.items = self.put("dbmine_items", with_steps(steps, numbered))
        storage.check_limit(self.items, storage.MAX_ITEMS, "distinct items")
        self.cells = self.value("SELECT coalesce(sum(count), 0) FROM dbmine_items")
        storage.check_limit(self.cells, storage.MAX_ENTRIES, "pairs of basket and item")
        if not self.source_rows.shape.wide:
            return ""
        labels = "list(DISTINCT item ORDER BY item ASC) FILTER (by_quantile)"
        return self.value(f"SELECT coalesce(({labels})::VARCHAR, '') FROM dbmine_dictionary")


@contextmanager
def staging(connection: Connection, item_queries: ItemQueries, source: str, report: Report) -> Iterator[Stage]:
    stage = Stage(connection, item_queries, source, report)
    try:
        yield stage
    finally:
        with suppress(duckdb.TransactionException):  # An aborted transaction takes them all with it.
            for name in stage.frames:
                connection.unregister(name)
            if stage.tables:
                session.execute(connection, ";".join(f"DROP TABLE IF EXISTS temp.main.{name}" for name in stage.tables))
