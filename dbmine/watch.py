"""Lets `db.sql` hear from the UDFs that its statement runs.

A query is bound on the caller's thread, where the planner finds the current watch and writes its token into the
SQL. The UDFs run on any thread, and find the watch again by that token.
"""

import itertools
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dbmine.errors import Error
from dbmine.sqltext import Name

TOKEN = f"dbmine_token_{secrets.token_hex(8)}"  # Stands in SQL for a watch's token. No user's text can hold it.

_tokens = itertools.count(1)


class IndexUse(NamedTuple):
    name: Name
    snapshot: bool
    on_kept_columns: str = ""  # The user's SQL that must find its columns in the index.


@dataclass
class Watch:
    # A UDF that raises aborts the caller's transaction. Under a lenient watch it records the error and returns no rows.
    lenient: bool
    token: int = field(default_factory=_tokens.__next__)
    planned: bool = False
    indexes: list[IndexUse] = field(default_factory=list)
    errors: list[Error] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    mined: list[Any] = field(default_factory=list)

    def sign(self, sql: str) -> str:
        return sql.replace(TOKEN, str(self.token))


_current: ContextVar[Watch | None] = ContextVar("dbmine_watch", default=None)
_by_token: dict[int, Watch] = {}


@contextmanager
def watching(lenient: bool) -> Iterator[Watch]:
    """If a UDF complained and the block raised nothing, the first complaint is raised as it ends."""
    watch = Watch(lenient)
    _by_token[watch.token] = watch
    previous = _current.set(watch)
    try:
        yield watch
    finally:
        _current.reset(previous)
        del _by_token[watch.token]
    if watch.errors:
        raise watch.errors[0]


def current() -> Watch:
    """On a plain connection nobody listens, and a throwaway watch stands in."""
    return _current.get() or Watch(lenient=False)


def find(token: int) -> Watch:
    return _by_token.get(token) or Watch(lenient=False)
