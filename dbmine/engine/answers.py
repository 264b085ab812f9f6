"""A miner's rows as Arrow tables, and the query that reads the result from them."""

from dataclasses import dataclass
from typing import Any, cast

import pyarrow as pa

from dbmine.engine.jobs import mining
from dbmine.engine.plans.mining import result_query
from dbmine.engine.udfs import JOBS
from dbmine.language.syntax import Question
from dbmine.miners.search.runner import Runner
from dbmine.runtime import arrow, session
from dbmine.runtime.session import Connection, Relation
from dbmine.runtime.sqltext import commas

# Items of these types come back from Arrow unchanged, so DuckDB can decode them as it scans.
PLAIN_TYPES = ("VARCHAR", "BIGINT", "INTEGER", "SMALLINT")
ROW_GROUP = 122_880
ITEMS_PER_ROW = 4  # About how many a result has.


def _batch(rows: pa.StructArray, names: pa.Array | None, is_small: bool) -> pa.RecordBatch:
    """With `names`, item numbers become a dictionary's codes. Without, SQL will look them up in a list."""
    columns = (mining.count_from_one(rows) if names is None else rows).flatten()
    for place, column in enumerate(columns):
        if names is not None and mining.is_items(column):
            items = pa.DictionaryArray.from_arrays(column.values, names, safe=False)
            if is_small:  # DuckDB would read the whole dictionary.
                items = items.dictionary_decode()
            buffers = column.buffers()[:2]
            columns[place] = pa.Array.from_buffers(
                pa.list_(items.type), len(column), buffers, 0, column.offset, [items]
            )
    return pa.record_batch(columns, [field.name for field in rows.type])


def _row_groups(chunks: list[pa.StructArray], runner: Runner) -> list[pa.StructArray]:
    """DuckDB stores whole row groups as they come, and would copy anything smaller together on one thread."""
    rows = pa.chunked_array(chunks)
    groups = [rows.slice(first, ROW_GROUP).chunks for first in range(0, len(rows), ROW_GROUP)]
    return runner.map(pa.concat_arrays, groups) if len(chunks) > 1 or len(groups) > 1 else chunks


def as_one_list(names: pa.Array) -> pa.Table:
    return pa.table({"dbmine_names": pa.LargeListArray.from_arrays([0, len(names)], names)})


@dataclass(frozen=True)
class Answer:
    """A miner's rows, with what turns their numbers into the source's values."""

    question: Question
    chunks: list[pa.StructArray]
    names: pa.Array | Relation  # The items; or, if they cannot pass through Arrow, a row with the list dbmine_names.
    header: Relation  # A row with the PER groups' values, as the list dbmine_parts.
    runner: Runner

    def readable(self, connection: Connection, name: str) -> tuple[dict[str, Any], str]:
        """The tables to register, and the query that reads the result from them."""
        if self.chunks:
            chunks = _row_groups(self.chunks, self.runner)
        else:
            nothing = session.relation(connection, f"SELECT []::STRUCT({JOBS[self.question.miner.function].fields})[]")
            chunks = [nothing.to_arrow_table()[0].chunk(0).values]
        is_arrow = isinstance(self.names, pa.Array)
        # A side that is all ranges has no items, and DuckDB 2.0.0 cannot read empty lists of dictionary codes.
        decoded = is_arrow and bool(self.chunks) and not self.question.miner.joins_bins
        names = self.names if decoded else None
        is_small = decoded and sum(map(len, chunks)) * ITEMS_PER_ROW < len(self.names)
        tables = {name: pa.Table.from_batches([_batch(chunk, names, is_small) for chunk in chunks])}
        sources = [name]
        if not decoded:
            tables[f"{name}_names"] = as_one_list(self.names) if is_arrow else self.names
            sources.append(f"(SELECT dbmine_names FROM {name}_names)")
        if self.question.per:
            tables[f"{name}_header"] = self.header
            sources.append(f"(SELECT dbmine_parts FROM {name}_header)")
        return tables, result_query(self.question, commas(sources), decoded)

    def relation(self, connection: Connection) -> Relation:
        tables, query = self.readable(connection, "dbmine_mined")
        if len(tables) == 1:
            return cast(Relation, connection.from_arrow(tables["dbmine_mined"]).query("dbmine_mined", query))
        with session.registered(connection, tables):
            return session.relation(connection, query).materialize()


def item_names(listed: Relation) -> pa.Array | Relation:
    if str(listed.types[0]).removesuffix("[]") not in PLAIN_TYPES:
        return listed
    return arrow.plain(listed.to_arrow_table()[0].chunk(0).flatten())
