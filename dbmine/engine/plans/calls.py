"""How a query calls Python: a job on the data that it gathers, or the planner again once columns are known."""

import json
import secrets
from typing import Any, NamedTuple

from dbmine.runtime.listener import TOKEN, IndexUse
from dbmine.runtime.sqltext import commas, literal

TICKET = f"dbmine_ticket_{secrets.token_hex(8)}"  # Stands in SQL for a number that is new each time it is bound.
NO_COLUMN = "dbmine_no_column"


class Plan(NamedTuple):
    query: str
    uses: IndexUse | None = None


def with_columns(call: dict[str, Any], *tables: str) -> str:
    """A query that plans `call` again, with the column names of these FROM items in `Arguments.columns`.

    The planner cannot query the connection. But DuckDB binds a union in order, and shows COLUMNS' lambda each name.
    """
    probes = (
        f"""SELECT COLUMNS(lambda dbmine_name: dbmine_column({TICKET}, {place}, dbmine_name))
        FROM (SELECT *, NULL AS {NO_COLUMN} FROM {table} LIMIT 0) UNION ALL BY NAME """
        for place, table in enumerate(tables)
    )
    planned = f"FROM query(dbmine_plan('{TICKET}' || {literal(json.dumps(call))}))"
    return f"SELECT * EXCLUDE ({NO_COLUMN}) FROM ({''.join(probes)}{planned})"


def as_lists(query: str) -> str:
    return f"SELECT list(COLUMNS(*)) FROM ({query})"


def facts_row(facts: dict[str, str], source: str) -> str:
    """A query for one row: dbmine_facts, and then the columns of `source`, which the facts may use."""
    facts = facts | {"threads": "current_setting('threads')"}
    row = f"SELECT {{{commas(f'{literal(name)}: {sql}' for name, sql in facts.items())}}} AS dbmine_facts"
    return row + (f", * FROM {source}" if source else "")


def job_rows(job: str, facts: dict[str, str], tables: dict[str, str], source: str = "") -> str:
    """A query for one row, whose dbmine_found lists a job's rows. `facts` may use, and pass on, `source`'s columns.

    A UDF cannot query its own connection, so each table travels as an argument, from a query `as_lists`.
    """
    # DuckDB's time to order a cross join doubles with each table, so the small inputs are joined apart.
    small = facts_row(facts, source)
    packed = [f"({query}) AS dbmine_{name}_lists" for name, query in tables.items()]
    large = "{" + commas(f"'{name}': dbmine_{name}_lists" for name in tables) + "}" if tables else "NULL"
    call = f"dbmine_{job}({TOKEN}, '{job}', dbmine_facts, {large})"
    return f"SELECT dbmine_small.*, {call} AS dbmine_found FROM {commas([f'({small}) AS dbmine_small', *packed])}"


def unnested(rows: str, *kept: str) -> str:
    return f"SELECT {commas([*kept, 'unnest(dbmine_found, max_depth := 2)'])} FROM ({rows})"
