"""What can be known about a SQL expression without the user's database."""

import json
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import duckdb

from dbmine.language.tokens import tokenize
from dbmine.runtime import reference

_CLOCK_WORDS = "CURRENT_(DATE|TIME|TIMESTAMP)|LOCALTIME(STAMP)?"

_SCHEMAS = ("main", "system", "pg_catalog")


def syntax_error(sql: str) -> str | None:
    """DuckDB's complaint about the syntax of `sql`, if it has one."""
    try:
        with reference.connection() as connection:
            connection.extract_statements(sql)
    except duckdb.Error as error:
        return str(error).splitlines()[0].removeprefix("Parser Error: ")
    return None


@lru_cache(maxsize=256)
def _select_list(select: str) -> list[Any]:
    """DuckDB's syntax tree for each column of a SELECT. Empty if it cannot be parsed."""
    tree = json.loads(reference.ask("SELECT json_serialize_sql(?)", select)[0][0])
    return [] if tree["error"] else tree["statements"][0]["node"]["select_list"]


def column_names(select: str) -> list[str]:
    """The names of a SELECT's columns, each of which must be a plain column or have an alias."""
    return [(column["alias"] or column["column_names"][-1]).lower() for column in _select_list(select)]


class _Functions(NamedTuple):
    aggregates: set[str]
    steady: set[str]  # Those whose result depends on their arguments alone, and syntax that looks like a call.


@cache
def _functions() -> _Functions:
    functions = reference.ask(
        "SELECT function_name, function_type, stability, macro_definition FROM duckdb_functions()"
    )
    macros = {name: _calls(body) for name, kind, _, body in functions if kind == "macro"}

    def with_wrappers(names: set[str]) -> set[str]:
        while wrappers := {name for name, calls in macros.items() if calls & names} - names:
            names |= wrappers
        return names

    # A function such as month() is unsteady only for zoned times, and an index records the time zone.
    consistent = {name for name, _, stability, _ in functions if stability in (None, "CONSISTENT")}
    changeable = {name for name, *_ in functions} - consistent | {"age"}
    syntax = {name for (name,) in reference.ask("SELECT keyword_name FROM duckdb_keywords()")} | {
        "ifnull",
        "try",
        "decimal",
    }
    return _Functions(
        aggregates=with_wrappers({name for name, kind, *_ in functions if kind == "aggregate"}),
        steady={name for name, *_ in functions} - with_wrappers(changeable | {"getvariable", "current_setting"})
        | syntax,
    )


def _calls(sql: str) -> set[str]:
    return {token.value.lower() for token, after in pairwise(tokenize(sql)) if token.is_name and after.key == "("}


def _paths(tree: Any, kind: str, bound: frozenset[str] = frozenset()) -> Iterator[list[str]]:
    """The dotted name of each COLUMN_REF or FUNCTION outside subqueries, but for the parameters of lambdas."""
    if isinstance(tree, dict):
        if tree.get("class") == "LAMBDA" and tree["syntax_type"] == "LAMBDA_KEYWORD":
            bound |= {path[0] for path in _paths(tree["lhs"], "COLUMN_REF")}
        if tree.get("class") == kind:
            path = tree.get("column_names") or tree["qualified_name"]["path"]
            yield from [path] * (path[0] not in bound)
        tree = [branch for key, branch in tree.items() if key != "subquery"]
    for branch in tree if isinstance(tree, list) else ():
        yield from _paths(branch, kind, bound)


def has_subquery(sql: str) -> bool:
    return any(token.key == "(" and after.key in ("SELECT", "FROM", "WITH") for token, after in pairwise(tokenize(sql)))


def is_aggregate(sql: str) -> bool:
    """Whether the expression folds a basket's rows into one value."""
    if has_subquery(sql):
        return any(
            path[-1].lower() in _functions().aggregates for path in _paths(_select_list(f"SELECT ({sql})"), "FUNCTION")
        )
    calls = _calls(sql)
    return bool(calls and calls & _functions().aggregates) and all(token.key != "OVER" for token in tokenize(sql))


def columns_in(sql: str, table: str = "") -> list[str]:
    """The columns that the expression reads, outside its subqueries. In a.b, that is a, unless a is the table."""
    tree, names = _select_list(f"SELECT ({sql})"), []
    # In name.upper(), what looks like a schema is a column.
    receivers = [path[:-1] for path in _paths(tree, "FUNCTION") if len(path) > 1]
    for parts in (*_paths(tree, "COLUMN_REF"), *(path for path in receivers if path[-1].lower() not in _SCHEMAS)):
        qualifiers = [part.lower() for part in parts[:-1]]
        if not re.fullmatch(_CLOCK_WORDS, parts[0].upper()):
            names.append(parts[qualifiers.index(table.lower()) + 1 if table.lower() in qualifiers else 0])
    return list(dict.fromkeys(names))


def without_schema(sql: str, table: str) -> str:
    """main.sales.price as sales.price, for a query in which the table is only an alias."""
    tokens = tokenize(sql)
    for at in reversed(range(2, len(tokens) - 1)):
        if tokens[at].is_name and tokens[at].value.lower() == table.lower() and tokens[at + 1].key == ".":
            first = at
            while first >= 2 and tokens[first - 1].key == "." and tokens[first - 2].is_name:
                first -= 2
            sql = sql[: tokens[first].start] + sql[tokens[at].start :]
    return sql


def changeable_call(sql: str) -> str | None:
    """A function in the expression that may answer differently on another day: now(), a variable, a user's macro."""
    clock = {token.value.lower() for token in tokenize(sql) if re.fullmatch(_CLOCK_WORDS, token.key)}
    return min(_calls(sql) - _functions().steady | clock, default=None)
