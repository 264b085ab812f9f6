"""The bridge from DuckDB to the miners: Arrow in, Arrow out.

DuckDB keeps a UDF alive past the connection that made it, which is safe only for module-level functions. Each one
imports its work late, so that registering them loads no kernel.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from itertools import accumulate
from typing import Any

import duckdb
from duckdb.func import FunctionNullHandling, PythonUDFType

from dbmine import watch
from dbmine.errors import Error
from dbmine.plans import plan
from dbmine.plans.columns import RESULTS
from dbmine.session import Connection

_RULE = """part INTEGER, antecedent INTEGER[], consequent INTEGER[],
    count INTEGER, antecedent_count INTEGER, consequent_count INTEGER, baskets INTEGER"""


def _call(module: str, function: str, tokens: Any, *columns: Any) -> Any:
    """Call the function for each input row. Its result, a struct array, becomes that row's list."""
    import pyarrow as pa

    work, results = getattr(import_module(f"{__name__}.{module}"), function), []
    for row, token in enumerate(tokens.to_pylist()):
        listener = watch.find(token)
        try:
            rows = work(listener, *(column[row] for column in columns))
        except Error as error:
            listener.errors.append(error)
            if listener.lenient:
                return pa.nulls(len(tokens))
            raise
        results.append(rows)
    found = list(filter(len, results)) or [pa.nulls(0)]
    starts = list(accumulate(map(len, results), initial=0))
    return pa.ListArray.from_arrays(starts, found[0] if len(found) == 1 else pa.concat_arrays(found))


def mine(*columns: Any) -> Any:
    return _call("mining", "mine", *columns)


def hand_over(*columns: Any) -> Any:
    return _call("mining", "hand_over", *columns)


def check(*columns: Any) -> Any:
    return _call("lookups", "check", *columns)


def counts(*columns: Any) -> Any:
    return _call("lookups", "counts", *columns)


def matches(*columns: Any) -> Any:
    return _call("lookups", "matches", *columns)


def recommend(*columns: Any) -> Any:
    return _call("lookups", "recommend", *columns)


def label_values(*columns: Any) -> Any:
    return _call("wide", "label_values", *columns)


def split_baskets(*columns: Any) -> Any:
    return _call("files", "split_baskets", *columns)


def p_value(*columns: Any) -> Any:
    from dbmine.udfs.lookups import p_values

    return p_values(*columns)


@dataclass(frozen=True)
class Udf:
    name: str
    function: Callable[..., Any]
    returns: str

    def create(self, connection: Connection) -> None:
        connection.create_function(
            self.name,
            self.function,
            ["VARCHAR"] if self.function is plan else None,
            duckdb.sqltype(self.returns, connection=connection),
            type=PythonUDFType.NATIVE if self.function is plan else PythonUDFType.ARROW,
            null_handling=FunctionNullHandling.SPECIAL,
        )


def _rows(fields: str) -> str:
    return f"STRUCT({fields})[]"


_MINED = {
    "itemsets": _rows("part INTEGER, items INTEGER[], count INTEGER, baskets INTEGER"),
    "rules": _rows(_RULE),
    "signed": _rows(
        f"""{_RULE}, form INTEGER, effect INTEGER, weight DOUBLE, normal_count INTEGER,
        normal_antecedent_count INTEGER, normal_consequent_count INTEGER, normal_baskets INTEGER"""
    ),
    "pareto": _rows(f"{_RULE}, comprehensibility DOUBLE, interestingness DOUBLE, point BIGINT, exact BOOLEAN"),
    "stages": _rows(
        """part INTEGER, step INTEGER, stage VARCHAR, positive BIGINT, negative BIGINT, rules BIGINT,
        mean_confidence DOUBLE"""
    ),
}


def result_type(miner: str) -> str:
    return _MINED[RESULTS[miner]]


UDFS = (
    *(Udf(f"dbmine_{name}", mine, returns) for name, returns in _MINED.items()),
    Udf("dbmine_hand_over", hand_over, "INTEGER[]"),
    Udf("dbmine_check", check, "INTEGER[]"),
    Udf("dbmine_counts", counts, _rows("part INTEGER, rule BIGINT, joint BIGINT, x BIGINT, y BIGINT, baskets BIGINT")),
    Udf("dbmine_matches", matches, _rows("rule INTEGER, position BIGINT")),
    Udf("dbmine_recommend", recommend, _rows("cart INTEGER, place INTEGER, rule INTEGER, id INTEGER")),
    Udf(
        "dbmine_label_values",
        label_values,
        _rows(
            """dbmine_column VARCHAR, dbmine_value VARCHAR, count BIGINT, item VARCHAR,
            column_name VARCHAR, value VARCHAR, low DOUBLE, high DOUBLE, by_quantile BOOLEAN"""
        ),
    ),
    Udf("dbmine_split_baskets", split_baskets, _rows("basket BIGINT, items VARCHAR[]")),
    Udf("dbmine_p_value", p_value, "DOUBLE"),
    Udf("dbmine_plan", plan, "VARCHAR"),  # Last, since registration takes it as the sign that all are there.
)
