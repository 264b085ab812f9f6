"""Answers a question ahead of the SQL around it.

A UDF's rows leave DuckDB's unnest on one thread, while an Arrow table is scanned by all of them. So when `db.sql`
knows where a MINE stands, the query only gathers, and the statement reads the result from Arrow. It also means that a
failure to mine comes before any write, and so cannot abort the caller's transaction.
"""

from dataclasses import dataclass, replace
from typing import Any, cast

import pyarrow as pa

from dbmine.engine.cache import IndexCache
from dbmine.engine.jobs import loading, mining
from dbmine.engine.jobs.inputs import Inputs
from dbmine.engine.planner import signed
from dbmine.engine.plans.gathering import stored_holders
from dbmine.engine.plans.mining import options_json, plan_question, result_query
from dbmine.engine.udfs import JOBS
from dbmine.index.storage import Index
from dbmine.language.syntax import Question
from dbmine.miners.search.runner import Runner
from dbmine.runtime import session
from dbmine.runtime.listener import Listener
from dbmine.runtime.session import Connection, Relation
from dbmine.runtime.sqltext import commas, with_steps

# Items of these types come back from Arrow unchanged, so DuckDB can decode them as it scans.
_PLAIN_TYPES = ("VARCHAR[]", "BIGINT[]", "INTEGER[]", "SMALLINT[]")
ROW_GROUP = 122_880


def _batch(rows: pa.StructArray, names: pa.Array | None) -> pa.RecordBatch:
    """With `names`, item numbers become a dictionary's codes. Without, SQL will look them up in a list."""
    columns = (mining.count_from_one(rows) if names is None else rows).flatten()
    for place, column in enumerate(columns):
        if names is not None and mining.is_items(column):
            items = pa.DictionaryArray.from_arrays(column.values, names, safe=False)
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


@dataclass(frozen=True)
class Answer:
    """A miner's rows. `header` is one row with the lists dbmine_names and, for PER, dbmine_parts."""

    question: Question
    chunks: list[pa.StructArray]
    header: Relation
    runner: Runner

    def readable(self, connection: Connection, name: str) -> tuple[dict[str, Any], str]:
        """The tables to register, and the query that reads the result from them."""
        names = None
        if self.chunks:
            chunks = _row_groups(self.chunks, self.runner)
            # A side that is all ranges has no items, and DuckDB 2.0.0 cannot read empty lists of dictionary codes.
            if str(self.header.types[0]) in _PLAIN_TYPES and not self.question.miner.joins_bins:
                names = self.header.to_arrow_table()[0].chunk(0).flatten()
        else:
            nothing = session.relation(connection, f"SELECT []::STRUCT({JOBS[self.question.miner.function].fields})[]")
            chunks = [nothing.to_arrow_table()[0].chunk(0).values]
        tables = {name: pa.Table.from_batches([_batch(chunk, names) for chunk in chunks])}
        if self.question.per or names is None:
            tables[f"{name}_header"] = self.header
        return tables, result_query(self.question, commas(tables), decoded=names is not None)

    def relation(self, connection: Connection) -> Relation:
        tables, query = self.readable(connection, "dbmine_mined")
        if len(tables) == 1:
            return cast(Relation, connection.from_arrow(tables["dbmine_mined"]).query("dbmine_mined", query))
        with session.registered(connection, tables):
            return session.relation(connection, query).materialize()


def _fetch_holders(connection: Connection, index: Index, inputs: Inputs) -> pa.Table:
    """As a stream, the bitmaps need not fit in DuckDB's memory limit, as they must to be a UDF's argument."""
    least = inputs.tables["items"]["count"].to_numpy().min(initial=2**62)
    return session.table(connection, stored_holders(index, f"(FROM {index['items']} WHERE count >= {least})"))


def prefetch(connection: Connection, question: Question, listener: Listener, cache: IndexCache) -> Answer:
    options = f"SELECT {options_json({'snapshot': 'false'} | question.options)} AS options"
    index, key = None if question.shape else question.source.name, None
    plan = plan_question(question, listener.may_skip.get(index or (), frozenset()), ahead=True)
    gather = with_steps({"dbmine_options": options}, f"FROM ({signed(plan, listener)})")
    with session.transaction(connection) as is_own:
        header = session.materialized(connection, gather, may_abort=is_own)
        if listener.errors:
            raise listener.errors[0]
        inputs, listener.inputs = listener.inputs, None
        if index:
            loading.read_state(inputs)
            # The commonest items are loaded, so their number says which.
            contents = inputs.facts["state"]["contents"]
            key = contents and (contents, len(inputs.tables["items"]))
            inputs = replace(inputs, loaded=cache.find(key))
            if inputs.loaded.holders is None:
                inputs.tables["holders"] = _fetch_holders(connection, Index(index), inputs)
    chunks = mining.answer(inputs)
    if key:
        cache.keep(key, inputs.loaded)
    return Answer(question, chunks, header, inputs.runner)
