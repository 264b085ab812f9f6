"""What can be known about a SQL expression without the user's database."""

import json
import re
import threading
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import duckdb
import sqlglot
from sqlglot import exp

from dbmine.language.tokens import tokenize

_CLOCK_WORDS = "CURRENT_(DATE|TIME|TIMESTAMP)|LOCALTIME(STAMP)?"

_asking = threading.Lock()


@cache
def _reference() -> duckdb.DuckDBPyConnection:
    """An empty database. The planner runs inside the user's connection, and so cannot query that."""
    return duckdb.connect(config={"threads": 1})


def _ask(query: str, *parameters: Any) -> list[Any]:
    with _asking:
        return _reference().execute(query, parameters).fetchall()


def syntax_error(sql: str) -> str | None:
    """DuckDB's complaint about the syntax of `sql`, if it has one."""
    try:
        with _asking:
            _reference().extract_statements(sql)
    except duckdb.Error as error:
        return str(error).splitlines()[0].removeprefix("Parser Error: ")
    return None


def column_names(select: str) -> list[str]:
    """The names of a SELECT's columns, each of which must be a plain column or have an alias."""
    (statement,) = json.loads(_ask("SELECT json_serialize_sql(?)", select)[0][0])["statements"]
    return [(column["alias"] or column["column_names"][-1]).lower() for column in statement["node"]["select_list"]]


class _Functions(NamedTuple):
    aggregates: set[str]
    steady: set[str]  # Those whose result depends on their arguments alone, and syntax that looks like a call.


@cache
def _functions() -> _Functions:
    functions = _ask("SELECT function_name, function_type, stability, macro_definition FROM duckdb_functions()")
    macros = {name: _calls(body) for name, kind, _, body in functions if kind == "macro"}

    def with_wrappers(names: set[str]) -> set[str]:
        while wrappers := {name for name, calls in macros.items() if calls & names} - names:
            names |= wrappers
        return names

    changeable = {name for name, _, stability, _ in functions if stability not in (None, "CONSISTENT")}
    syntax = {name for (name,) in _ask("SELECT keyword_name FROM duckdb_keywords()")} | {"ifnull", "try", "decimal"}
    return _Functions(
        aggregates=with_wrappers({name for name, kind, *_ in functions if kind == "aggregate"}),
        steady={name for name, *_ in functions} - with_wrappers(changeable | {"getvariable", "current_setting"})
        | syntax,
    )


def _calls(sql: str) -> set[str]:
    return {token.value.lower() for token, after in pairwise(tokenize(sql)) if token.is_name and after.key == "("}


def _outside_subqueries(sql: str) -> list[exp.Expr] | None:
    try:
        tree = sqlglot.parse_one(f"({sql})", read="duckdb")
    except sqlglot.errors.SqlglotError:
        return None
    return list(tree.walk(prune=lambda node: isinstance(node, exp.Query)))


def has_subquery(sql: str) -> bool:
    return any(token.key == "(" and after.key in ("SELECT", "FROM", "WITH") for token, after in pairwise(tokenize(sql)))


def is_aggregate(sql: str) -> bool:
    """Whether the expression folds a basket's rows into one value."""
    if has_subquery(sql):
        return any(isinstance(node, exp.AggFunc) for node in _outside_subqueries(sql) or ())
    calls = _calls(sql)
    return bool(calls and calls & _functions().aggregates) and all(token.key != "OVER" for token in tokenize(sql))


def columns_in(sql: str, table: str = "") -> list[str]:
    """The columns that the expression reads, outside its subqueries. In a.b, that is a, unless a is the table."""
    names = []
    for node in _outside_subqueries(sql) or ():
        if isinstance(node, exp.Column):
            parts = [part.name for part in node.parts]
            qualifiers = [part.lower() for part in parts[:-1]]
            names.append(parts[qualifiers.index(table.lower()) + 1 if table.lower() in qualifiers else 0])
    return list(dict.fromkeys(names))


def changeable_call(sql: str) -> str | None:
    """A function in the expression that may answer differently on another day: now(), a variable, a user's macro."""
    clock = {token.value.lower() for token in tokenize(sql) if re.fullmatch(_CLOCK_WORDS, token.key)}
    return min(_calls(sql) - _functions().steady | clock, default=None)
