"""Finds an index by name, and checks that it and its source can be read."""

import duckdb

from dbmine.errors import Error
from dbmine.index import catalog, definition, storage
from dbmine.index.catalog import Entry
from dbmine.index.definition import Contents, Recipe
from dbmine.index.pinning import missing_table
from dbmine.index.storage import Index
from dbmine.runtime import session
from dbmine.runtime.session import Connection
from dbmine.runtime.sqltext import Name, show_name


def open_index(connection: Connection, name: Name) -> tuple[Index, dict[str, Entry], Recipe, Contents]:
    index, parts = catalog.parts_of(connection, name)
    if index is None:
        raise catalog.no_such_index(connection, name)
    return index, parts, *definition.read(connection, index, name)


def check_source(connection: Connection, name: Name, index: Index, parts: dict[str, Entry], recipe: Recipe) -> None:
    for view in ("source", "check", *["hierarchy"] * bool(recipe.source_rows.shape.hierarchy)):
        if view not in parts:
            raise storage.damaged(name, f"the view {index.part_name(view)[-1]} is missing", refreshable=False)
    cause = missing_table(connection, index, recipe.tables)
    if cause is None:
        try:
            session.probe(connection, f"FROM {index['check']}")
            return
        except duckdb.Error as error:
            cause = str(error).splitlines()[0].rstrip("!.")
    raise Error(
        f"The source of the mining index {show_name(name)} cannot be read: {cause}. Restore it, point the index at"
        " another with CREATE OR REPLACE MINING INDEX, or mine the index as it was built with snapshot = true."
    )
