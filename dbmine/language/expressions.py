"""What can be known about a SQL expression without the user's database."""

import threading
from functools import cache
from itertools import pairwise

import duckdb
import sqlglot
from sqlglot import exp

from dbmine.language.tokens import tokenize

_asking = threading.Lock()


@cache
def _reference() -> duckdb.DuckDBPyConnection:
    """An empty database. The planner runs inside the user's connection, and so cannot query that."""
    return duckdb.connect(config={"threads": 1})


def syntax_error(sql: str) -> str | None:
    """DuckDB's complaint about the syntax of `sql`, if it has one."""
    try:
        with _asking:
            _reference().extract_statements(sql)
    except duckdb.Error as error:
        return str(error).splitlines()[0].removeprefix("Parser Error: ")
    return None


@cache
def _aggregates() -> frozenset[str]:
    with _asking:
        query = "SELECT function_name, function_type, macro_definition FROM duckdb_functions()"
        functions = _reference().execute(query).fetchall()
    names = {name for name, kind, _ in functions if kind == "aggregate"}
    macros = {name: _calls(body) for name, kind, body in functions if kind == "macro"}
    while wrappers := {name for name, calls in macros.items() if calls & names} - names:
        names |= wrappers
    return frozenset(names)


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
    return bool(calls and calls & _aggregates()) and all(token.key != "OVER" for token in tokenize(sql))


def columns_in(sql: str) -> list[str]:
    """The columns that the expression reads, outside its subqueries."""
    columns = (node for node in _outside_subqueries(sql) or () if isinstance(node, exp.Column))
    return list(dict.fromkeys(column.name for column in columns))
