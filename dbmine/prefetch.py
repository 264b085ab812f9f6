"""Runs a MINE statement ahead of the SQL around it.

A UDF's rows leave DuckDB's unnest on one thread, while an Arrow table is scanned by all of them. So when `db.sql`
knows where a MINE stands, the UDF hands its result over directly, and the statement reads that instead. It also
means that a failure to mine comes before any write, and so cannot abort the caller's transaction.
"""

from dataclasses import dataclass
from typing import Any, cast

import pyarrow as pa

from dbmine import options, plans, session
from dbmine.language.syntax import Mine
from dbmine.plans.arguments import Arguments, options_json
from dbmine.plans.columns import result_query
from dbmine.plans.mining import plan_mining
from dbmine.session import Connection, Relation
from dbmine.sqltext import commas, quote, with_steps
from dbmine.udfs import result_type
from dbmine.udfs.arrow import count_from_one
from dbmine.watch import Watch

# Items of these types come back from Arrow unchanged, so DuckDB can decode them as it scans.
_PLAIN_TYPES = ("VARCHAR[]", "BIGINT[]", "INTEGER[]", "SMALLINT[]")


def _query(mine: Mine, watch: Watch) -> tuple[str, list[str]]:
    """The query that mines, and the select list for the PER columns."""
    arguments = Arguments(
        {
            "miner": mine.miner,
            "source": quote(*mine.source.name or ["dbmine_source"]),
            "shape": mine.shape and mine.shape.text,
            "filter": mine.filter,
            "per": list(mine.per),
            "context": mine.context,
            "snapshot": mine.options.get("snapshot", "").lower() == "true",
        }
    )
    constrained = any(name in mine.options for name in options.CONSTRAINTS)
    plan, per_columns = plan_mining(arguments, constrained, hand_over=True)
    given = options_json({"snapshot": "false"} | mine.options)
    steps = {} if mine.source.name else {"dbmine_source": f"FROM {mine.source.sql}"}
    steps["dbmine_options"] = f"SELECT {given} AS options"
    return with_steps(steps, f"FROM ({plans.address(plan, watch)})"), per_columns


def _batch(rows: pa.StructArray, names: pa.Array | None) -> pa.RecordBatch:
    """With `names`, item numbers become a dictionary's codes. Without, SQL will look them up in a list."""
    columns = (count_from_one(rows) if names is None else rows).flatten()
    for place, column in enumerate(columns):
        if names is not None and isinstance(column, pa.ListArray):
            items = pa.DictionaryArray.from_arrays(column.values, names, safe=False)
            buffers = column.buffers()[:2]
            columns[place] = pa.Array.from_buffers(
                pa.list_(items.type), len(column), buffers, 0, column.offset, [items]
            )
    return pa.record_batch(columns, [field.name for field in rows.type])


@dataclass(frozen=True)
class Prefetched:
    """A result in memory: the tables to register, and the query that reads them."""

    tables: dict[str, Any]
    query: str

    def relation(self, connection: Connection) -> Relation:
        name, *others = self.tables
        rows = connection.from_arrow(self.tables[name])
        if not others:
            return cast(Relation, rows.query(name, self.query))
        with session.registered(connection, self.tables):
            return session.relation(connection, self.query).materialize()


def present(
    connection: Connection, miner: str, chunks: list[pa.StructArray], header: Relation, per: list[str], name: str
) -> Prefetched:
    """`header` is one row with the lists dbmine_names and, for PER, dbmine_parts."""
    names = None
    if not chunks:
        nothing = session.relation(connection, f"SELECT []::{result_type(miner)}")
        chunks = [nothing.to_arrow_table()[0].chunk(0).values]
    elif str(header.types[0]) in _PLAIN_TYPES:
        names = header.to_arrow_table()[0].chunk(0).flatten()
    tables = {name: pa.Table.from_batches([_batch(chunk, names) for chunk in chunks])}
    if per or names is None:
        tables[f"{name}_header"] = header
    return Prefetched(tables, result_query(miner, per, commas(tables), decoded=names is not None))


def prefetch(connection: Connection, mine: Mine, watch: Watch, name: str) -> Prefetched:
    query, per_columns = _query(mine, watch)
    header = session.materialized(connection, query)
    if watch.errors:
        raise watch.errors[0]
    return present(connection, mine.miner, watch.mined, header, per_columns, name)
