"""Puts dbmine's UDFs and macros on a DuckDB connection."""

import threading
from functools import cache

import duckdb

from dbmine import options, session
from dbmine.errors import Error
from dbmine.plans.arguments import options_json
from dbmine.session import Connection
from dbmine.sqltext import commas, literal, quote, template
from dbmine.udfs import UDFS

MACROS = (
    "read_baskets",
    "index_items",
    "matching_baskets",
    "rule_baskets",
    "evaluate_rules",
    "recommend",
    "rule_measures",
)

_registering = threading.Lock()


@cache
def _macros(lifetime: str) -> str:
    create = f"CREATE OR REPLACE {lifetime} MACRO"
    macros = [template(name, create=create) for name in MACROS]
    for miner, function in options.FUNCTIONS.items():
        defaults = options.defaults(miner)
        parameters = commas(f"{quote(name)} := {literal(default)}" for name, default in defaults.items())
        given = options_json({name: quote(name) for name in defaults})
        macros.append(
            template("mine", create=create, function=function, miner=literal(miner), parameters=parameters, given=given)
        )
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
                for udf in UDFS:
                    try:
                        udf.create(connection)
                    except (
                        duckdb.NotImplementedException
                    ):  # A ROLLBACK undid it, but the connection remembers the name.
                        udf.create(connection.cursor())
            session.execute(connection, _macros("" if persistent else "TEMP"))
    except duckdb.Error as error:
        raise Error(f"dbmine's functions could not be registered: {error}") from None
