"""The UDFs: Arrow in, Arrow out.

DuckDB keeps a UDF alive past the connection that made it, which is safe only for module-level functions. So one
function serves under many names, each with its own result type, and is told which job to do.
"""

from itertools import accumulate
from pkgutil import resolve_name
from typing import Any, NamedTuple

import duckdb
from duckdb.func import FunctionNullHandling, PythonUDFType

from dbmine.engine.planner import note_column, plan
from dbmine.errors import Error
from dbmine.miners import MINERS
from dbmine.runtime import listener
from dbmine.runtime.session import Connection
from dbmine.runtime.sqltext import commas, quote


class Job(NamedTuple):
    run: str  # "module:function" under dbmine.engine.jobs. It takes Inputs and returns rows.
    fields: str


JOBS = {
    **{
        miner.function: Job(
            "mining:mine", commas(f"{quote(n)} {kind}" for n, kind in ({"part": "INTEGER"} | miner.fields).items())
        )
        for miner in MINERS.values()
    },
    "hand_over": Job("mining:hand_over", "id INTEGER"),
    "check": Job("lookups:check", "id INTEGER"),
    "counts": Job("lookups:counts", "part INTEGER, rule BIGINT, joint BIGINT, x BIGINT, y BIGINT, baskets BIGINT"),
    "matches": Job("lookups:matches", "rule INTEGER, base BIGINT, offsets USMALLINT[]"),
    "explain": Job(
        "explaining:explain_rules",
        'rule BIGINT, context VARCHAR, "grouping" VARCHAR, adjusted_lift DOUBLE, explained DOUBLE',
    ),
    "complain": Job("lookups:complain", "id INTEGER"),
    "partners": Job(
        "partners:bought_together",
        "id INTEGER, partner INTEGER, place INTEGER, score DOUBLE, joint BIGINT, basis INTEGER",
    ),
    "backtest": Job("partners:backtest", "method VARCHAR, hit_rate DOUBLE, covered DOUBLE, carts BIGINT"),
    "recommend": Job("lookups:recommend", "cart INTEGER, place INTEGER, rule INTEGER, id INTEGER"),
    "itemise": Job(
        "wide:itemise",
        """dbmine_value INTEGER, item VARCHAR, column_name VARCHAR, value VARCHAR, low DOUBLE, high DOUBLE,
        by_quantile BOOLEAN, count INTEGER, bitmap BLOB""",
    ),
    "split_baskets": Job("files:split_baskets", "basket BIGINT, items VARCHAR[]"),
}


def run_job(*columns: Any) -> Any:
    """Do the job for each input row. Its result, a struct array, becomes that row's list."""
    import pyarrow as pa

    from dbmine.engine.jobs.inputs import Inputs

    tokens, jobs, facts, tables = columns
    results = []
    for row, token in enumerate(tokens.to_pylist()):
        current = listener.find(token)
        work = resolve_name(f"dbmine.engine.jobs.{JOBS[jobs[row].as_py()].run}")
        try:
            results.append(work(Inputs.unpack(facts[row], tables[row], current)))
        except Error as error:
            current.errors.append(error)
            if current.lenient:
                return pa.nulls(len(tokens))
            raise
    found = list(filter(len, results)) or [pa.nulls(0)]
    starts = list(accumulate(map(len, results), initial=0))
    return pa.ListArray.from_arrays(starts, found[0] if len(found) == 1 else pa.concat_arrays(found))


def p_value(*counts: Any) -> Any:
    return resolve_name("dbmine.engine.jobs.lookups:p_values")(*counts)


def create_udfs(connection: Connection) -> None:
    arrow: dict[str, Any] = {"type": PythonUDFType.ARROW, "null_handling": FunctionNullHandling.SPECIAL}
    for name, job in JOBS.items():
        returns = duckdb.sqltype(f"STRUCT({job.fields})[]", connection=connection)
        connection.create_function(f"dbmine_{name}", run_job, None, returns, **arrow)
    connection.create_function("dbmine_p_value", p_value, None, "DOUBLE", **arrow)
    connection.create_function("dbmine_column", note_column, ["BIGINT", "INTEGER", "VARCHAR"], "BOOLEAN")
    # Last, since registration takes it as the sign that all are there.
    connection.create_function("dbmine_plan", plan, ["VARCHAR"], "VARCHAR")
