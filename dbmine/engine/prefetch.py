"""Answers a question ahead of the SQL around it.

A UDF's rows leave DuckDB's unnest on one thread, while an Arrow table is scanned by all of them. So when `db.sql`
knows where a MINE stands, the query only gathers, and the statement reads the result from Arrow. It also means that a
failure to mine comes before any write, and so cannot abort the caller's transaction.
"""

from dataclasses import dataclass, replace
from typing import Any, cast

import pyarrow as pa

from dbmine.engine.jobs import loading, mining
from dbmine.engine.jobs.inputs import Inputs
from dbmine.engine.jobs.loading import LoadedIndex
from dbmine.engine.planner import signed
from dbmine.engine.plans.gathering import DETAILS, ITEM_LABELS, ITEM_NAMES, stored_holders, wanted_items
from dbmine.engine.plans.mining import options_json, plan_question, result_query
from dbmine.engine.udfs import JOBS
from dbmine.index.storage import Index
from dbmine.language.syntax import Question
from dbmine.miners.options import CONSTRAINTS
from dbmine.miners.search.runner import Runner
from dbmine.runtime import arrow, session
from dbmine.runtime.listener import Listener
from dbmine.runtime.session import Connection, Relation
from dbmine.runtime.sqltext import commas, literal, with_steps

# Items of these types come back from Arrow unchanged, so DuckDB can decode them as it scans.
_PLAIN_TYPES = ("VARCHAR", "BIGINT", "INTEGER", "SMALLINT")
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
    if str(listed.types[0]).removesuffix("[]") not in _PLAIN_TYPES:
        return listed
    return arrow.plain(listed.to_arrow_table()[0].chunk(0).flatten())


def _fetch(connection: Connection, index: Index, inputs: Inputs, extent: loading.Extent) -> LoadedIndex:
    """As a stream, the bitmaps need not fit in DuckDB's memory limit, as they must to be a UDF's argument."""
    wanted = f"({wanted_items(index['items'], literal(inputs.facts['least']))})"
    items = session.relation(connection, f"SELECT item, {DETAILS} FROM {wanted}")
    is_plain = str(items.types[0]) in _PLAIN_TYPES
    found = session.in_arrow(items if is_plain else items.select("* EXCLUDE (item)"))
    inputs.tables["items"] = pa.table({name: arrow.array(found, name) for name in found.column_names}).sort_by("id")
    inputs.tables["holders"] = session.table(connection, stored_holders(index, wanted))
    names = arrow.array(inputs.tables["items"], "item") if is_plain else None
    return replace(LoadedIndex.read(inputs, extent), names=names)


def _load(
    connection: Connection, question: Question, inputs: Inputs, kept: LoadedIndex | None, may_abort: bool
) -> tuple[LoadedIndex, pa.Array | Relation]:
    """The index and its items' names. Only what the cache has not `kept` is fetched."""
    extent, loaded = loading.read_state(inputs), kept
    index = Index(extent.name)
    if loaded is None or not loaded.least <= inputs.facts["least"]:
        loaded = _fetch(connection, index, inputs, extent)
    if loaded.labels is None and question.options.keys() & CONSTRAINTS:
        ((labels,),) = session.execute(connection, f"SELECT {ITEM_LABELS} FROM {index['items']}")
        loaded.labels = loading.Labels.read(labels)
    if loaded.names is not None:
        return loaded, loaded.names
    listed = with_steps({"dbmine_wanted": wanted_items(index["items"], literal(loaded.least))}, ITEM_NAMES)
    return loaded, session.materialized(connection, listed, may_abort)


def prefetch(connection: Connection, question: Question, listener: Listener) -> Answer:
    options = f"SELECT {options_json({'snapshot': 'false'} | question.options)} AS options"
    index, key = None if question.shape else question.source.name, None
    plan = plan_question(question, listener.may_skip.get(index or (), frozenset()), ahead=True)
    gather = with_steps({"dbmine_options": options}, f"FROM ({signed(plan, listener)})")
    with session.transaction(connection) as is_own:
        header = session.materialized(connection, gather, may_abort=is_own)
        if listener.errors:
            raise listener.errors[0]
        inputs, listener.inputs = listener.inputs or Inputs(header.fetchall()[0][0], {}, listener), None
        if index:
            key = (inputs.facts["state"] or {}).get("contents")
            loaded, names = _load(connection, question, inputs, listener.cache.find(key), is_own)
        else:
            loaded, names = LoadedIndex.read(inputs, loading.read_state(inputs)), item_names(header)
    chunks = mining.answer(inputs, loaded)
    listener.cache.keep(key, loaded)
    return Answer(question, chunks, names, header, inputs.runner)
