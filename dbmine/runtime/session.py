"""The one place that runs SQL on a caller's connection."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import duckdb

from dbmine.runtime.sqltext import literal

Connection = duckdb.DuckDBPyConnection
Relation = duckdb.DuckDBPyRelation

_SIZED_SCANS = {"SEQ_SCAN", "PARQUET_SCAN", "READ_PARQUET", "PANDAS_SCAN", "PYTHON_ARROW_SCAN", "RANGE", "READ_CSV"}
_SIZED_STEPS = _SIZED_SCANS | {"PROJECTION", "FILTER", "UNION"}


# DuckDB looks for unknown table names among its caller's variables, hence the unlikely ones here.
def relation(dbmine_connection: Connection, dbmine_sql: str, dbmine_parameters: Any = None) -> Relation:
    """Bind a query, or run any other statement. A query that fails to bind leaves a transaction alive."""
    return dbmine_connection.sql(dbmine_sql, params=dbmine_parameters)


def materialized(connection: Connection, sql: str, may_abort: bool) -> Relation:
    """Run a query now. If a failure may abort the transaction, it need not be bound beforehand."""
    return relation(connection, f"CALL query({literal(sql)})") if may_abort else relation(connection, sql).materialize()


def table(connection: Connection, sql: str) -> Any:
    return in_arrow(relation(connection, sql))


def in_arrow(result: Relation) -> Any:
    """With its column names in lower case, whatever the caller's settings."""
    found = result.to_arrow_table(1 << 24)
    return found.rename_columns([name.lower() for name in found.column_names])


def execute(dbmine_connection: Connection, dbmine_sql: str, dbmine_parameters: Any = None) -> list[Any]:
    return dbmine_connection.execute(dbmine_sql, dbmine_parameters).fetchall()


@contextmanager
def batches(connection: Connection, sql: str, rows: int) -> Iterator[Iterator[Any]]:
    """A query's result as Arrow batches, at least one. The connection is busy until the block ends."""

    def read(reader: Any) -> Iterator[Any]:
        import pyarrow as pa

        try:
            yield next(reader, None) or pa.RecordBatch.from_pylist([], reader.schema)
            yield from reader
        except OSError as error:  # Arrow's stream passes on only the message.
            raise duckdb.Error(str(error)) from None

    with relation(connection, sql).to_arrow_reader(rows) as reader:
        yield read(reader)


def likely_rows(connection: Connection, sql: str) -> int | None:
    """About how many rows a query gives, if it only scans sources that can be read again. It is not run."""
    plans = "".join(row[1] for row in execute(connection, f"EXPLAIN (FORMAT json) {sql}"))
    if not _SIZED_STEPS.issuperset(re.findall(r'"name": "(\w+)', plans)):
        return None
    rows = max(map(int, re.findall(r'"Estimated Cardinality": "(\d+)"', plans)), default=0)
    return rows if rows > 1 else None  # A stream claims one row.


def probe(connection: Connection, query: str) -> Relation:
    """Bind a query and read no row, even if it has side effects that would make DuckDB run it at once."""
    return relation(connection, f"FROM (\n{query}\n) LIMIT 0")


def binds(connection: Connection, sql: str, parameters: Any = None) -> bool:
    try:
        relation(connection, sql, parameters)
    except (duckdb.CatalogException, duckdb.BinderException):
        return False
    return True


def in_transaction(connection: Connection) -> bool:
    """DuckDB has no flag for this, but outside a transaction each statement gets its own number."""
    return execute(connection, "SELECT txid_current()") == execute(connection, "SELECT txid_current()")


def is_aborted(connection: Connection) -> bool:
    try:
        execute(connection, "SELECT 1")
    except duckdb.TransactionException:
        return True
    except duckdb.Error:
        return False
    return False


@contextmanager
def transaction(connection: Connection) -> Iterator[bool]:
    """Join the caller's transaction, or run in one of our own. Yield whether it is ours."""
    if in_transaction(connection):
        yield False
        return
    connection.begin()
    try:
        yield True
        connection.commit()
    except BaseException:
        with suppress(duckdb.Error):
            connection.rollback()
        raise


@contextmanager
def all_or_abort(connection: Connection) -> Iterator[None]:
    """Guard writes that belong together. With no savepoints, only an abort keeps half of them from being committed."""
    try:
        yield
    except BaseException:
        with suppress(duckdb.Error):
            execute(connection, "SELECT error('dbmine was stopped while it wrote an index')")
        raise


@contextmanager
def registered(connection: Connection, tables: dict[str, Any]) -> Iterator[None]:
    try:
        for name, table in tables.items():
            connection.register(name, table)
        yield
    finally:
        with suppress(duckdb.TransactionException):  # An aborted transaction takes the views with it.
            for name in tables:
                connection.unregister(name)


def plain_message(error: duckdb.Error) -> str:
    """DuckDB's message, without its excerpt of SQL that the user never wrote."""
    message, _, excerpt = str(error).partition("\n\nLINE ")
    return message if "dbmine_" in excerpt or "mine_" in excerpt or "..." in excerpt else str(error)
