"""Explains why a query on an index failed to bind, in the index's terms rather than its side tables'."""

import re
from itertools import pairwise

import duckdb

from dbmine.engine.registration import FUNCTIONS
from dbmine.errors import Error, nearest
from dbmine.index import definition, storage
from dbmine.index.opening import check_source, open_index
from dbmine.language.cursor import CLOSERS, OPENERS
from dbmine.language.tokens import tokenize
from dbmine.runtime import session
from dbmine.runtime.listener import Listener
from dbmine.runtime.session import Connection
from dbmine.runtime.sqltext import Name, commas, show_name


def _check_arguments(message: str, sql: str) -> None:
    """DuckDB lists a macro's parameters when it rejects a call, but does not say which argument was wrong."""
    for function, signature in re.findall(r"\n\t(\w+)\((.*)\)", message):
        if function not in FUNCTIONS:
            continue
        known = re.findall(r'(?:^|, )"?(\w+)"?(?= :=|,|$)', signature)
        tokens, callers = tokenize(sql), []
        for before, token in pairwise(tokens):
            if token.key in OPENERS:
                callers.append(before.value.lower())
            elif token.key in CLOSERS:
                callers.pop()
            elif token.key in (":=", "=>", "=") and callers[-1:] == [function] and before.value.lower() not in known:
                raise Error(f"{function} has no argument {before.value!r}.{nearest(before.value, known)}")


def explain_failure(connection: Connection, error: duckdb.Error, sql: str, listener: Listener) -> str:
    message = session.plain_message(error) if listener.planned else str(error)
    _check_arguments(message, sql)
    if listener.planned and "UNNEST() can only be applied to lists" in message:
        return f"{message}. ITEMS, and the antecedent, consequent and items of a table, must be lists."
    unbound = isinstance(error, duckdb.CatalogException | duckdb.BinderException | duckdb.IOException)
    if not unbound or session.is_aborted(connection):
        return message
    for name, _, on_kept_columns in reversed(listener.indexes):
        index, parts, recipe, _ = open_index(connection, name)
        for table in storage.TABLES:
            if table not in parts:
                raise storage.damaged(name, f"the table {index.part_name(table)[-1]} is missing")
        if not definition.is_sound(connection, index):
            raise storage.damaged(name, "its tables have been altered")
        try:
            session.probe(connection, f"FROM {index['check']}")
        except duckdb.Error as unreadable:
            if str(unreadable).splitlines()[0] == message.splitlines()[0]:
                check_source(connection, name, index, parts, recipe)
        if lacking := re.search(r'(?:Referenced column|a column named) "(.*)"', message):
            kept = session.relation(connection, f"FROM {index['baskets']}").columns[1:]
            named = {token.value.lower() for token in tokenize(on_kept_columns) if token.is_name}
            if lacking[1].lower() in named - set(map(str.lower, kept)):
                return _not_kept(name, lacking[1], kept)
    return message


def _not_kept(name: Name, column: str, kept: list[str]) -> str:
    return (
        f"The mining index {show_name(name)} does not keep a column named {column}; it has {commas(kept)}."
        f"{nearest(column, kept, close=True)} WHERE, PER and CONTEXT use kept columns:"
        f" add KEEP ({show_name((column,))}) with CREATE OR REPLACE MINING INDEX, or mine the source directly."
    )
