"""Knows when an index need not be checked again, because nothing that it rests on can have changed.

DuckDB gives no table a version. But every commit to a database file changes that file or its write-ahead log, and the
file's lock keeps other processes out.
"""

import os
import time
from dataclasses import dataclass, field

from dbmine.index import catalog
from dbmine.index.pinning import tables_read
from dbmine.language.expressions import changeable_call
from dbmine.runtime import session
from dbmine.runtime.listener import Checks, Listener
from dbmine.runtime.session import Connection
from dbmine.runtime.sqltext import Name, literal

# A newer write could share its timestamp with the next one, or belong to a commit that has not finished.
SETTLING_SECONDS = 2.0

_SURROUNDINGS = """SELECT (SELECT hash(list(value)) FROM duckdb_settings()), list(database_oid ORDER BY database_oid)
    FROM duckdb_databases()"""


def _settled_stamp(path: str) -> tuple[int, ...] | None:
    """The files are never opened here, since closing one would drop DuckDB's lock on it."""
    try:
        files = [os.stat(path), *([os.stat(f"{path}.wal")] if os.path.exists(f"{path}.wal") else [])]
    except OSError:
        return None
    if time.time() - max(max(file.st_mtime, file.st_ctime) for file in files) < SETTLING_SECONDS:
        return None
    return tuple(part for file in files for part in (file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns))


def _rests_on_database_alone(connection: Connection, name: Name, database: int) -> bool:
    """Whether the index is in this database, and its source reads only plain tables there, and no clock or macro."""
    index, _ = catalog.parts_of(connection, name)
    if index is None:
        return False
    names = [index.part_name(part)[-1].lower() for part in ("source", "hierarchy")]
    views = session.execute(
        connection,
        f"""SELECT view_name, sql FROM duckdb_views() WHERE database_oid = {database}
        AND [database_name, schema_name] = {literal(list(index.name[:2]))} AND lower(view_name) IN {literal(names)}""",
    )
    plain = session.execute(
        connection,
        f"""SELECT lower(schema_name), lower(table_name) FROM duckdb_tables()
        WHERE database_oid = {database} AND sql NOT LIKE '%GENERATED ALWAYS%'""",
    )
    for view, sql in views:
        query = sql[sql.index(" AS ", sql.find(view.rpartition("__")[2])) + len(" AS ") :]
        tables = tables_read(connection, query)
        if tables is None or changeable_call(query) or not tables <= set(plain):
            return False
        candidates = catalog.named(connection, [table for _, table in tables]) if tables else []
        if any(entry.name[0] == catalog.TEMP for entry in candidates):  # It would hide the table.
            return False
    return bool(views)


@dataclass
class Freshness:
    """One connection's memory of the checks that have passed, for a database file that dbmine opened itself.

    A connection from elsewhere might write with no log, and nothing would show it.
    """

    path: str
    database: int  # Its oid, which no database attached later can have.
    contents: dict[Name, str] = field(default_factory=dict)  # The cache's key for each index, as it was checked.
    _state: object = None
    _passed: Checks = field(default_factory=dict)
    _provable: dict[Name, bool] = field(default_factory=dict)

    @classmethod
    def of(cls, connection: Connection) -> "Freshness | None":
        ((path, database, kind, options),) = session.execute(
            connection,
            "SELECT path, database_oid, type, options FROM duckdb_databases() WHERE database_name = current_database()",
        )
        is_plain_file = kind == "duckdb" and path and os.path.isfile(path) and not options
        return cls(os.path.realpath(path), database) if is_plain_file and not os.path.islink(path) else None

    def still_passed(self, connection: Connection) -> Checks:
        """The checks that the next statement may skip. Call `record` once it has run."""
        stamp = _settled_stamp(self.path)
        # A transaction's own writes do not show in the files, and it may be reading an earlier state.
        state = stamp and not session.in_transaction(connection) and (stamp, session.execute(connection, _SURROUNDINGS))
        if not state or state != self._state:
            self.forget()
        self._state = state
        for name in self._passed.keys() - self._provable.keys():
            self._provable[name] = _rests_on_database_alone(connection, name, self.database)
        return {name: checks for name, checks in self._passed.items() if self._provable[name]}

    def record(self, listener: Listener) -> None:
        self.contents |= listener.contents if self._state else {}
        for name, checks in listener.passed.items() if self._state else ():
            self._passed[name] = self._passed.get(name, frozenset()) | checks

    def forget(self) -> None:
        self._state, self._passed, self._provable, self.contents = None, {}, {}, {}
