"""Answers a question ahead of the SQL around it.

A UDF's rows leave DuckDB's unnest on one thread, while an Arrow table is scanned by all of them. So when `db.sql`
knows where a MINE stands, the query only gathers, and the statement reads the result from Arrow. It also means that a
failure to mine comes before any write, and so cannot abort the caller's transaction.
"""

from dataclasses import replace

import pyarrow as pa

from dbmine.engine.answers import PLAIN_TYPES, Answer, item_names
from dbmine.engine.jobs import loading, mining
from dbmine.engine.jobs.inputs import Inputs
from dbmine.engine.jobs.loaded import Labels, LoadedIndex
from dbmine.engine.planner import signed
from dbmine.engine.plans.gathering import DETAILS, ITEM_LABELS, ITEM_NAMES, stored_holders, wanted_items
from dbmine.engine.plans.mining import options_json, plan_question
from dbmine.index.storage import Index
from dbmine.language.syntax import Question
from dbmine.runtime import arrow, session
from dbmine.runtime.listener import Listener
from dbmine.runtime.session import Connection, Relation
from dbmine.runtime.sqltext import literal, with_steps


def _fetch(connection: Connection, index: Index, inputs: Inputs, extent: loading.Extent) -> LoadedIndex:
    """As a stream, the bitmaps need not fit in DuckDB's memory limit, as they must to be a UDF's argument."""
    wanted = f"({wanted_items(index['items'], literal(inputs.facts['least']))})"
    items = session.relation(connection, f"SELECT item, {DETAILS} FROM {wanted}")
    is_plain = str(items.types[0]) in PLAIN_TYPES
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
    if loaded.labels is None and question.may_constrain:
        ((labels,),) = session.execute(connection, f"SELECT {ITEM_LABELS} FROM {index['items']}")
        loaded.labels = Labels.read(labels)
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
