"""A DuckDB connection that also speaks dbmine's statements."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import duckdb

from dbmine.engine.cache import DEFAULT_BYTES, IndexCache
from dbmine.engine.diagnosis import explain_failure
from dbmine.engine.registration import FUNCTIONS, check_names, create_functions, register
from dbmine.errors import Error, Notice, Unbound
from dbmine.index.commands import run_command
from dbmine.index.freshness import Freshness
from dbmine.language.script import Parameters, Query, split_script
from dbmine.language.syntax import CreateIndex, Question, Source
from dbmine.runtime import interrupts, origins, session
from dbmine.runtime.listener import Listener, listening
from dbmine.runtime.session import Connection, Relation
from dbmine.runtime.sqltext import literal, quote
from dbmine.sources.rows import SourceRows

_CALLS_FUNCTION = re.compile("(?i)" + "|".join(FUNCTIONS))
_MAKES_MACRO = re.compile(rf"(?is)\s*CREATE\b[^(]*\b(MACRO|FUNCTION)\b[^(]*\b({'|'.join(FUNCTIONS)})\W*\(")


class Database:
    """Made by `dbmine.connect`. Like a DuckDB connection, it serves one thread at a time; see `cursor`."""

    def __init__(self, connection: Connection, owned: bool, cache: IndexCache, freshness: Freshness | None) -> None:
        self.connection = connection
        self._owned, self._cache, self._freshness = owned, cache, freshness
        self._registered_for_good = not session.in_transaction(connection)  # A ROLLBACK would undo it.
        self._notices: list[str] = []
        self._state: dict[str, Any] = {}

    def sql(self, query: str, params: Parameters = None) -> Relation:
        """Run DuckDB SQL and dbmine statements, and return the last one's result.

        Anything that mines or changes something runs at once, and once. Other queries stay lazy, as in DuckDB.
        """
        result = None
        with self._reporting():
            for statement in split_script(query, params, self.connection):
                if not self._registered_for_good and not session.is_aborted(self.connection):
                    create_functions(self.connection)
                    self._registered_for_good = not session.in_transaction(self.connection)
                if isinstance(statement, Query):
                    result = self._run(statement)
                    if len(statement.minings) == 1 and result is not None:
                        origins.record(result, statement.minings[0].origin(statement.text))
                    if _MAKES_MACRO.match(statement.sql):
                        self._notices += check_names(self.connection)
                else:
                    if self._freshness:  # A temporary index may come to hide a stored one.
                        self._freshness.forget()
                    result = run_command(self.connection, statement)
        return result  # type: ignore[return-value]

    def _ask(self, question: Question, through_index: bool) -> tuple[Relation, dict[str, Any]]:
        """For the command line: the answer to a question on a source, and the size of what was read."""
        skipped = {}
        with self._reporting():
            if through_index and question.shape:
                source_rows, question = SourceRows.of_source(question, [])  # Its shape keeps what GIVEN needs.
                index = CreateIndex(("dbmine_file",), question.source, source_rows.shape, None, True, True, False)
                skipped = run_command(self.connection, index).select("skipped_rows").to_dicts()[0]
                options = question.options | {"snapshot": "true"}
                question = replace(question, source=Source(quote(*index.name), index.name), shape=None, options=options)
            result = self._run(Query("", only_reads=True, minings=(question,), around=("", "")))
        return result, self._state | skipped

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """Turn the block's notices into warnings, and its failures into dbmine.Error."""
        self._notices = []
        try:
            with interrupts.interruptible():
                yield
            for notice in dict.fromkeys(self._notices):
                warnings.warn(notice, Notice, stacklevel=4)
        except (Error, duckdb.Error) as error:
            message = str(error)
            if session.is_aborted(self.connection) and "ROLLBACK" not in message:
                message += "\nDuckDB has aborted the open transaction; end it with ROLLBACK."
            raise Error(message) from (error if isinstance(error, duckdb.Error) else None)

    @contextmanager
    def _listening(self, sql: str, lenient: bool, mines: bool = False) -> Iterator[Listener]:
        freshness = self._freshness if mines else None
        with listening(lenient) as listener:
            listener.cache = self._cache
            if freshness:
                listener.may_skip = freshness.still_passed(self.connection)
                self._cache.lend(listener, freshness.contents)
            try:
                yield listener
            except duckdb.Error as error:
                if not listener.errors:
                    kind = Unbound if isinstance(error, duckdb.BinderException) else Error
                    raise kind(explain_failure(self.connection, error, sql, listener)) from error
        self._notices += listener.notices
        self._state = listener.state
        if freshness:
            freshness.record(listener)

    def _run(self, query: Query) -> Relation:
        if not query.minings:
            return self._run_in_duckdb(query)
        from dbmine.engine.prefetch import prefetch  # Late, as it loads kernels.

        answers = []
        for number, question in enumerate(query.minings):
            try:
                with self._listening(query.sql, lenient=True, mines=not question.shape) as listener:
                    answers.append(prefetch(self.connection, question, listener))
            except Unbound:
                # It may use a column of the query around it. If the whole fails too, the first complaint stands.
                if "(" in query.around[number] and self._binds(query):
                    return self._run_in_duckdb(query)
                raise
        if not any(query.around):
            return answers[0].relation(self.connection)
        readable = [answer.readable(self.connection, f"dbmine_mined_{n}") for n, answer in enumerate(answers)]
        with session.registered(
            self.connection, {name: rows for tables, _ in readable for name, rows in tables.items()}
        ):
            return self._run_in_duckdb(query.with_stand_ins([reader for _, reader in readable]))

    def _binds(self, query: Query) -> bool:
        """A writing statement cannot be tried without the risk of aborting a transaction."""
        if query.only_reads:
            return session.binds(self.connection, query.sql, query.parameters)
        return not session.in_transaction(self.connection)

    def _run_in_duckdb(self, query: Query) -> Relation:
        if query.writes_what_it_mines and session.in_transaction(self.connection):
            self._check_indexes(query)
        # A statement that writes may store its plan, as PREPARE does, so it never skips a check.
        mines = query.only_reads and bool(_CALLS_FUNCTION.search(query.sql))
        with self._listening(query.sql, query.only_reads, mines) as listener:
            result = session.relation(self.connection, query.sql, query.parameters)
            if query.only_reads and (listener.planned or query.must_run):
                result = result.materialize()
        return result

    def _check_indexes(self, query: Query) -> None:
        """Find a stale index before the write, whose failure would abort the transaction that made it stale."""
        with self._listening(query.sql, lenient=False) as listener:
            session.relation(self.connection, f"EXPLAIN {query.sql}", query.parameters)
        for use in listener.indexes:
            self._run_in_duckdb(
                Query(f"SELECT count(*) FROM index_items({literal(quote(*use.name))}, {use.snapshot})", True)
            )

    def register(self, name: str, frame: Any) -> None:
        """Make a pandas, Polars or Arrow frame a source called `name`."""
        try:
            self.connection.register(name, frame)
        except duckdb.Error as error:
            raise Error(str(error)) from error

    def cursor(self) -> "Database":
        """Another connection to the same database, for another thread."""
        create_functions(cursor := self.connection.cursor())
        freshness = self._freshness and Freshness(self._freshness.path, self._freshness.database)
        return Database(cursor, owned=True, cache=self._cache, freshness=freshness)

    def close(self) -> None:
        """Close the connection, unless it was passed to `connect`."""
        self._cache = IndexCache(0)
        if self._owned:
            self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def connect(
    database: str | os.PathLike[str] | Connection = ":memory:",
    *,
    read_only: bool = False,
    config: dict[str, Any] | None = None,
    cache_bytes: int = DEFAULT_BYTES,
) -> Database:
    """Open a DuckDB file, or a database in memory, or wrap an existing DuckDB connection."""
    if not isinstance(cache_bytes, int) or cache_bytes < 0:
        raise Error(f"cache_bytes must be a whole number of bytes, such as 2**30, not {cache_bytes!r}.")
    if not isinstance(database, str | os.PathLike):
        if not hasattr(database, "create_function") or not hasattr(database, "sql"):  # dbt passes a wrapper.
            raise Error(f"connect takes a path or a DuckDB connection, not {type(database).__name__}.")
        if read_only or config:
            raise Error("read_only and config apply when dbmine opens the database, not to an existing connection.")
        register(database)
        return Database(database, owned=False, cache=IndexCache(cache_bytes), freshness=None)
    try:
        connection = duckdb.connect(os.fspath(database), read_only=read_only, config=config or {})
        is_new = database == ":memory:"  # It has no file to watch, and no macro of the user's to look for.
        (create_functions if is_new else register)(connection)
        freshness = None if is_new else Freshness.of(connection)
        return Database(connection, owned=True, cache=IndexCache(cache_bytes), freshness=freshness)
    except duckdb.Error as error:
        raise Error(str(error)) from error
