"""CREATE, REFRESH, DROP and SHOW MINING INDEX. The first two import their work late, as it loads kernels."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

import duckdb

from dbmine.errors import Error
from dbmine.index import catalog, definition
from dbmine.index.catalog import Places
from dbmine.index.opening import check_source, open_index
from dbmine.language.syntax import Command, CreateIndex, DropIndex, RefreshIndex, ShowIndexes
from dbmine.runtime import session
from dbmine.runtime.progress import progress_bar
from dbmine.runtime.session import Connection, Relation
from dbmine.runtime.sqltext import Name, literal, show_name, template

_locks: WeakValueDictionary[str, threading.RLock] = WeakValueDictionary()
_finding_lock = threading.Lock()


@contextmanager
def _changing(connection: Connection, name: Name) -> Iterator[None]:
    """Connections that change one index take turns, so the second sees the first's work instead of a conflict."""
    with _finding_lock:
        lock = _locks.setdefault(name[-1].lower(), threading.RLock())
    try:
        with lock, session.transaction(connection):
            yield
    except duckdb.Error as error:
        may_conflict = isinstance(error, duckdb.TransactionException | duckdb.CatalogException)
        if may_conflict and "conflict" in str(error).lower():
            raise Error(
                f"Another transaction has changed the mining index {show_name(name)}, so this change was not made."
                " Try again in a new transaction."
            ) from error
        raise Error(session.plain_message(error)) from error


def _create(connection: Connection, command: CreateIndex) -> str:
    from dbmine.index.build import build

    places = Places.of(connection)
    index = places.place(command.name, command.temporary)
    existing, old = catalog.parts_of(connection, index.name)
    if old and existing is None:
        taken = next(iter(old.values())).name[-1]
        raise Error(f"The index would need the name {taken}, which is taken. Choose another name for it.")
    if old and command.if_not_exists:
        return definition.summary(open_index(connection, index.name)[0])
    if old and not command.replace:
        raise Error(
            f"The mining index {show_name(command.name)} already exists. Use CREATE OR REPLACE MINING INDEX to"
            " redefine it, or REFRESH MINING INDEX to bring it up to date."
        )
    places.check_writable(index)
    with progress_bar(f"Indexing {show_name(command.name)}") as report:
        build(connection, index, command, old, places, report)
    return definition.summary(index)


def _refresh(connection: Connection, command: RefreshIndex) -> str:
    from dbmine.index.refresh import refresh

    index, parts, recipe, contents = open_index(connection, command.name)
    Places.of(connection).check_writable(index)
    check_source(connection, command.name, index, parts, recipe)
    with progress_bar(f"Refreshing {show_name(command.name)}") as report:
        written = refresh(connection, index, recipe, contents, report)
    return f"SELECT *, {written}::BIGINT AS baskets_written FROM ({definition.summary(index)})"


def _drop(connection: Connection, command: DropIndex) -> str:
    index, parts = catalog.parts_of(connection, command.name)
    if index is None and not command.if_exists:
        raise catalog.no_such_index(connection, command.name)
    if index is not None:
        Places.of(connection).check_writable(index)
        with session.all_or_abort(connection):
            catalog.drop_parts(connection, parts)
    return f"SELECT {literal(command.name[-1])} AS name, {index is not None} AS dropped"


def _show(connection: Connection) -> str:
    rows = [template("steps/no_summary")]
    for index in catalog.all_indexes(connection):
        # A damaged or newer index is still listed.
        row = "SELECT {2} AS name, {0} AS database, {1} AS schema".format(*map(literal, index.name))
        summary = definition.summary(index)
        rows.append(f"FROM ({row}) NATURAL LEFT JOIN ({summary})" if session.binds(connection, summary) else row)
    return f"FROM ({' UNION ALL BY NAME '.join(f'({row})' for row in rows)}) ORDER BY database, schema, name"


def run_command(connection: Connection, command: Command) -> Relation:
    if isinstance(command, ShowIndexes):
        return session.relation(connection, _show(connection)).materialize()
    with _changing(connection, command.name):
        if isinstance(command, CreateIndex):
            result = _create(connection, command)
        elif isinstance(command, RefreshIndex):
            result = _refresh(connection, command)
        else:
            result = _drop(connection, command)
        return session.relation(connection, result).materialize()
