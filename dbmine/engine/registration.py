"""Puts dbmine's UDFs and macros on a DuckDB connection."""

import threading
import warnings
from functools import cache

import duckdb

from dbmine.engine.planner import PLANNERS
from dbmine.engine.plans.mining import options_json
from dbmine.engine.udfs import create_udfs
from dbmine.errors import Error, Notice
from dbmine.miners import MINERS
from dbmine.runtime import session
from dbmine.runtime.session import Connection
from dbmine.runtime.sqltext import commas, literal, quote, show_name, template

_MACROS = (*PLANNERS, "rule_measures")  # Each has a file in sql/.
FUNCTIONS = (*_MACROS, *(miner.function for miner in MINERS.values()))

_registering = threading.Lock()


@cache
def _macros(lifetime: str) -> str:
    create = f"CREATE OR REPLACE {lifetime} MACRO"
    macros = [template(name, create=create) for name in _MACROS]
    for miner in MINERS.values():
        parameters = commas(f"{quote(name)} := {literal(default)}" for name, default in miner.defaults.items())
        given = options_json({name: quote(name) for name in miner.defaults})
        names = {"function": miner.function, "miner": literal(miner.name)}
        macros.append(template("mine", create=create, parameters=parameters, options=given, **names))
    return "\n".join(macros)


def check_names(connection: Connection, persistent: bool = False) -> list[str]:
    """A notice for each of the user's own macros that one of ours hides. One that ours would replace is an error."""
    macros = session.execute(
        connection,
        f"""SELECT DISTINCT database_name, schema_name, lower(function_name),
            database_name = current_database() AND schema_name = current_schema()
        FROM duckdb_functions()
        WHERE NOT internal AND lower(function_name) IN {literal(list(FUNCTIONS))}
            AND macro_definition NOT ILIKE '%dbmine_%'
            AND (function_type = 'macro') = (lower(function_name) = 'rule_measures')""",
    )
    for database, _, name, is_here in macros:
        if database == "temp" or (persistent and is_here):
            raise Error(f"Your macro {name} has the name of one of dbmine's functions. Rename it.")
    return [
        f"dbmine's function {name} hides your macro of that name. Call yours as {show_name((database, schema, name))}."
        for database, schema, name, _ in macros
    ]


def register(connection: Connection, *, persistent: bool = False) -> None:
    """Add `mine_rules` and dbmine's other SQL functions to a DuckDB connection.

    Nothing is written to the database, so cursors made from the connection each need registering. With
    `persistent`, the macros are stored in the database instead, where every cursor finds them.
    """
    for notice in check_names(connection, persistent):
        warnings.warn(notice, Notice, stacklevel=2)
    create_functions(connection, persistent)


def create_functions(connection: Connection, persistent: bool = False) -> None:
    try:
        with _registering:
            # UDFs belong to the database instance, so another connection may have brought them already.
            if not session.binds(connection, "SELECT dbmine_plan(column0) FROM (SELECT '') AS probe(column0)"):
                try:
                    create_udfs(connection)
                except duckdb.NotImplementedException:  # A ROLLBACK undid them, but the connection keeps the names.
                    create_udfs(connection.cursor())
            session.execute(connection, _macros("" if persistent else "TEMP"))
    except duckdb.Error as error:
        raise Error(f"dbmine's functions could not be registered: {error}") from None
