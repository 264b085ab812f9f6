"""Puts dbmine's UDFs and macros on a DuckDB connection."""

import threading
from functools import cache

import duckdb

from dbmine.engine.plans.lookups import PLANNERS
from dbmine.engine.plans.mining import options_json
from dbmine.engine.udfs import create_udfs
from dbmine.errors import Error
from dbmine.miners import MINERS
from dbmine.runtime import session
from dbmine.runtime.session import Connection
from dbmine.runtime.sqltext import commas, literal, quote, template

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
        macros.append(template("mine", create=create, parameters=parameters, given=given, **names))
    return "\n".join(macros)


def register(connection: Connection, *, persistent: bool = False) -> None:
    """Add `mine_rules` and dbmine's other SQL functions to a DuckDB connection.

    Nothing is written to the database, so cursors made from the connection each need registering. With
    `persistent`, the macros are stored in the database instead, where every cursor finds them.
    """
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
