"""An empty database, for DuckDB's own word on syntax and values. A UDF cannot query the connection that runs it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import duckdb

_turn = threading.RLock()


@cache
def _connect() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": 1, "enable_external_access": False})


@contextmanager
def connection() -> Iterator[duckdb.DuckDBPyConnection]:
    with _turn:
        yield _connect()


def ask(query: str, *parameters: Any) -> list[Any]:
    with connection() as reference:
        return reference.execute(query, parameters).fetchall()


def as_text(values: Any) -> list[str]:
    """DuckDB's text for each value of an Arrow array."""
    import pyarrow as pa

    with connection() as reference:
        return [text for (text,) in reference.from_arrow(pa.table({"v": values})).project("v::VARCHAR").fetchall()]
