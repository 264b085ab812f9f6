"""The one place that runs SQL on a caller's connection."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import duckdb

Connection = duckdb.DuckDBPyConnection
Relation = duckdb.DuckDBPyRelation


# DuckDB looks for unknown table names among its caller's variables, hence the unlikely ones here.
def relation(dbmine_connection: Connection, dbmine_sql: str, dbmine_parameters: Any = None) -> Relation:
    """Bind a query, or run any other statement. A query that fails to bind leaves a transaction alive."""
    return dbmine_connection.sql(dbmine_sql, params=dbmine_parameters)


def execute(dbmine_connection: Connection, dbmine_sql: str, dbmine_parameters: Any = None) -> list[Any]:
    return dbmine_connection.execute(dbmine_sql, dbmine_parameters).fetchall()


def records(connection: Connection, sql: str) -> list[dict[str, Any]]:
    rows = execute(connection, sql)
    names = [column[0] for column in connection.description]
    return [dict(zip(names, row, strict=True)) for row in rows]


def binds(connection: Connection, sql: str) -> bool:
    try:
        relation(connection, sql)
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
def transaction(connection: Connection) -> Iterator[None]:
    """Join the caller's transaction, or run in one of our own."""
    if in_transaction(connection):
        yield
        return
    connection.begin()
    try:
        yield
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
def registered(connection: Connection, name: str, data: Any) -> Iterator[None]:
    connection.register(name, data)
    try:
        yield
    finally:
        with suppress(duckdb.TransactionException):  # An aborted transaction takes the view with it.
            connection.unregister(name)
