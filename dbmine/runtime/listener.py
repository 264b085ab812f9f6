"""Lets `db.sql` hear from the UDFs that its statement runs.

A query is bound on the caller's thread, where the planner finds the current listener and writes its token into the
SQL. The UDFs run on any thread, and find the listener again by that token.
"""

import itertools
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dbmine.errors import Error
from dbmine.runtime.sqltext import Name

TOKEN = f"dbmine_token_{secrets.token_hex(8)}"  # Stands in SQL for a listener's token. No user's text can hold it.

# For each index, which of its source and its side tables are known to be as it recorded them.
Checks = dict[Name, frozenset[str]]

IS_LOADED = "is loaded"  # Stands among the checks to skip when the cache has lent the index to the listener.

_tokens = itertools.count(1)


class IndexUse(NamedTuple):
    name: Name
    snapshot: bool
    on_kept_columns: str = ""  # The user's SQL that must find its columns in the index.


@dataclass
class Listener:
    # A UDF that raises aborts the caller's transaction. If lenient, it records the error and returns no rows instead.
    lenient: bool
    token: int = field(default_factory=_tokens.__next__)
    planned: bool = False
    indexes: list[IndexUse] = field(default_factory=list)
    errors: list[Error] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    may_skip: Checks = field(default_factory=dict)
    passed: Checks = field(default_factory=dict)
    state: dict[str, Any] = field(default_factory=dict)  # The size of what was last read.
    contents: dict[Name, str] = field(default_factory=dict)  # The cache's key for each index that was read.
    cache: Any = None
    loaded: dict[str, Any] = field(default_factory=dict)  # Entries lent by the cache, under their keys.
    inputs: Any = None  # What a query gathered, when its mining is to run after it.

    def sign(self, sql: str) -> str:
        return sql.replace(TOKEN, str(self.token))


_current: ContextVar[Listener | None] = ContextVar("dbmine_listener", default=None)
_by_token: dict[int, Listener] = {}


@contextmanager
def listening(lenient: bool) -> Iterator[Listener]:
    """If a UDF complained and the block raised nothing, the first complaint is raised as it ends."""
    listener = Listener(lenient)
    _by_token[listener.token] = listener
    previous = _current.set(listener)
    try:
        yield listener
    finally:
        _current.reset(previous)
        del _by_token[listener.token]
    if listener.errors:
        raise listener.errors[0]


def current() -> Listener:
    """On a plain connection nobody listens, and a throwaway one stands in."""
    return _current.get() or Listener(lenient=False)


def find(token: int) -> Listener:
    return _by_token.get(token) or Listener(lenient=False)
