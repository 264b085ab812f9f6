"""Splits a script into statements, and splices the SELECT for each MINE into the SQL around it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import duckdb

from dbmine.errors import Error
from dbmine.language.cursor import CLOSERS, OPENERS, Cursor
from dbmine.language.statements import function_call, parse_command, parse_mine, starts_command
from dbmine.language.syntax import Command, Question
from dbmine.language.tokens import Kind, Token
from dbmine.miners import MINERS
from dbmine.runtime.sqltext import literal

Parameters = Sequence[Any] | Mapping[str, Any] | None

# Loose enough that a slip such as MINE RULE still gets dbmine's message.
_FIRST_WORDS = "|".join(miner.keyword[:3] for miner in MINERS.values() if " " in miner.keyword)
_NOUNS = "|".join(miner.noun.upper().removesuffix("S") for miner in MINERS.values())
_AFTER_MINE = re.compile(rf"(({_FIRST_WORDS})\w* )?({_NOUNS})S? FROM\b")
MAX_NESTING = 16  # A condition is quoted once for each MINE around it, which doubles its quotes each time.
_WRITERS = ("INSERT", "UPDATE", "DELETE", "MERGE_INTO", "COPY")


@dataclass(frozen=True)
class Query:
    """One statement for DuckDB."""

    sql: str
    only_reads: bool
    parameters: Parameters = None
    must_run: bool = False  # It cannot stay lazy: nobody will read it, or it reads tables that will be gone.
    # The MINE statements that can run ahead of this one, and the SQL before, between and after them.
    minings: tuple[Question, ...] = ()
    around: tuple[str, ...] = ()
    text: str = ""  # As the user wrote it, if it has any of those.
    writes_what_it_mines: bool = False

    def with_stand_ins(self, queries: list[str]) -> "Query":
        sql = "".join(before + query for before, query in zip(self.around, [*queries, ""], strict=True))
        return replace(self, sql=sql, must_run=True, minings=(), around=())


def _find_minings(tokens: list[Token]) -> set[int]:
    """Where MINE starts a statement. In a select list, `mine rules FROM` is a column with an alias."""
    starts, in_select_list = set(), [False]
    for at, token in enumerate(tokens):
        before = tokens[at - 1].key if at else ";"
        if token.key in OPENERS:
            in_select_list.append(False)
        elif token.key in CLOSERS and len(in_select_list) > 1:
            in_select_list.pop()
        elif before == "." or (token.key == "FROM" and before == "DISTINCT"):
            continue
        elif token.key in ("SELECT", "FROM", "UNION", "INTERSECT", "EXCEPT", ";"):
            in_select_list[-1] = token.key == "SELECT"
        elif token.key == "MINE" and not in_select_list[-1]:
            following = " ".join(other.key or "_" for other in tokens[at + 1 : at + 4])
            if before == ";" or _AFTER_MINE.match(following):
                starts.add(at)
    return starts


class _Rewriter(Cursor):
    """Its `text` is plain SQL: a MINE inside becomes a function call, and a bound parameter becomes a literal."""

    def __init__(self, sql: str, values: Mapping[str, Any]) -> None:
        super().__init__(sql)
        self.values, self.minings = values, _find_minings(self.tokens)
        self.has_own_parameters, self.depth = False, 0
        self.rewritten: dict[int, tuple[Question, int]] = {}

    def text(self, first: int, last: int) -> str:
        return "".join(self.pieces(first, last, inline=True))

    def mining(self, at: int) -> tuple[Question, int]:
        if at not in self.rewritten:
            resume, self.at = self.at, at
            if (depth := self.depth + 1) > MAX_NESTING:
                self.fail(f"MINE statements can stand at most {MAX_NESTING} deep in one another.")
            self.depth = depth
            mine, self.depth = parse_mine(self), depth - 1
            self.rewritten[at], self.at = (mine, self.at), resume
        return self.rewritten[at]

    def pieces(self, first: int, last: int, inline: bool) -> list[str]:
        """The SQL as written and the call for each MINE, by turns."""
        pieces, at, copied = [""], first, self.tokens[first].start
        while at < last:
            token = self.tokens[at]
            if at in self.minings:
                mine, at = self.mining(at)
                pieces[-1] += self.sql[copied : token.start]
                pieces += [function_call(mine, self.has_own_parameters), ""]
                copied = self.tokens[at - 1].end
                continue
            if token.kind is Kind.PARAMETER and self.values:
                value = literal(self.values[token.value.lower()]) if inline else f"${token.value}"
                pieces[-1] += self.sql[copied : token.start] + (f"({value})" if value[0] == "-" else value)
                copied = token.end
            at += 1
        pieces[-1] += self.sql[copied : self.tokens[last - 1].end]
        return pieces


def _named_values(parameters: Parameters) -> dict[str, Any]:
    if isinstance(parameters, Mapping):
        return {str(name).lower(): value for name, value in parameters.items()}
    if isinstance(parameters, str | bytes) or not isinstance(parameters, Sequence | None):
        raise Error("params must be a list or a dict of values.")
    return {str(number): value for number, value in enumerate(parameters or (), 1)}


def _check_parameters(rewriter: _Rewriter, first: int, last: int) -> None:
    used = [token for token in rewriter.tokens[first:last] if token.kind is Kind.PARAMETER]
    for token in used:
        if token.value.lower() not in rewriter.values and rewriter.tokens[first].key != "PREPARE":
            rewriter.fail(f"No value was given for the parameter {token.value}.", token)
    if unused := rewriter.values.keys() - {token.value.lower() for token in used}:
        raise Error(f"The statement has no parameter {min(unused)}, but params gives a value for it.")


def _runs_now(kind: str, tokens: list[Token]) -> bool:
    """False for views, macros, EXPLAIN and the like, which keep or describe a query without running it."""
    keys = [token.key for token in tokens if token.key not in ("OR", "REPLACE", "TEMP", "TEMPORARY")]
    if kind == "CREATE":
        return keys[1] == "TABLE" and "EXISTS" not in keys[:5] and keys[-2:] != ["NO", "DATA"]
    return kind in ("SELECT", *_WRITERS) and "DESCRIBE" not in keys


def _writes_mining(kind: str, sql: str) -> bool:
    writes = kind in _WRITERS or re.match(r"\s*CREATE\s+(OR\s+REPLACE\s+)?(TEMP\w*\s+)?TABLE\b", sql, re.IGNORECASE)
    return bool(writes and re.search(r"\b(mine_\w+|\w+_(rules|items|baskets))\s*\(", sql, re.IGNORECASE))


def _plain(sql: str, parameters: Parameters, connection: duckdb.DuckDBPyConnection) -> list[Query]:
    """Parsing apart from running keeps a syntax error from aborting the caller's transaction."""
    statements = connection.extract_statements(sql)
    queries = []
    for statement in statements:
        is_last, reads = statement is statements[-1], statement.type.name == "SELECT"
        text = sql if len(statements) == 1 else statement.query
        writes = _writes_mining(statement.type.name, text)
        queries.append(Query(text, reads, parameters if is_last else None, not is_last, writes_what_it_mines=writes))
    return queries


def _with_mining(rewriter: _Rewriter, first: int, last: int, connection: duckdb.DuckDBPyConnection) -> Query:
    pieces = rewriter.pieces(first, last, inline=False)
    sql = "".join(pieces)
    (statement,) = connection.extract_statements(sql)
    values = {name: rewriter.values[name.lower()] for name in statement.named_parameters if rewriter.values}
    query = Query(sql, statement.type.name == "SELECT", values or None)
    around, minings, at = [], [], first
    while at < last:
        around.append(rewriter.tokens[at])
        mine, at = rewriter.mining(at) if at in rewriter.minings else (None, at + 1)
        minings += [mine] if mine else []
    if _runs_now(statement.type.name, around) and all(_stands_alone(mine, around) for mine in minings):
        text = rewriter.sql[rewriter.tokens[first].start : rewriter.tokens[last - 1].end]
        return replace(query, minings=tuple(minings), around=tuple(pieces[::2]), text=text)
    return replace(query, writes_what_it_mines=_writes_mining(statement.type.name, sql))


def _stands_alone(mine: Question, around: list[Token]) -> bool:
    """Whether the statement uses no CTE of the SQL around it. A column from there shows up as a failure to bind."""
    keys, call = [token.key for token in around], function_call(mine).lower()
    if mine.options.get("snapshot", "false").lower() not in ("true", "false"):
        return False
    ctes = (token for before, token in pairwise(around) if before.key in ("WITH", "RECURSIVE", ",") and token.is_name)
    return "WITH" not in keys or not any(
        re.search(rf"(?<!\w){re.escape(cte.value.lower())}(?!\w)", call) for cte in ctes
    )


def statement_spans(tokens: list[Token]) -> list[tuple[int, int]]:
    ends = [at for at, token in enumerate(tokens) if token.key == ";" or token.kind is Kind.END]
    return [(first, last) for first, last in zip([0, *(end + 1 for end in ends)], ends, strict=False) if first < last]


def _rewriter_for(sql: str) -> _Rewriter | None:
    """None if the script is all plain SQL."""
    if not re.search(r"\bmin(e|ing)\b", sql, re.IGNORECASE):
        return None
    rewriter = _Rewriter(sql, {})
    commands = (starts_command(Cursor(sql, rewriter.tokens, first)) for first, _ in statement_spans(rewriter.tokens))
    return rewriter if rewriter.minings or any(commands) else None


def split_script(sql: str, parameters: Parameters, connection: duckdb.DuckDBPyConnection) -> list[Query | Command]:
    """Parse every statement before any runs. As in DuckDB, parameters belong to the last."""
    sql = sql.removeprefix("\ufeff")
    try:
        if not (rewriter := _rewriter_for(sql)):
            return list(_plain(sql, parameters, connection))
    except Error as unreadable:
        try:
            return list(_plain(sql, parameters, connection))
        except duckdb.ParserException:
            raise unreadable from None
    spans = statement_spans(rewriter.tokens)
    statements: list[Query | Command] = []
    for first, last in spans:
        rewriter.at, is_last = first, last == spans[-1][1]
        is_command, mines = starts_command(rewriter), any(first <= at < last for at in rewriter.minings)
        if not (is_command or mines):
            plain = _plain(Cursor.text(rewriter, first, last), parameters if is_last else None, connection)
            statements += [replace(query, must_run=not is_last) for query in plain]
            continue
        rewriter.values = _named_values(parameters) if is_last else {}
        opening = {token.key for token in rewriter.tokens[first : first + 5]}
        rewriter.has_own_parameters = "PREPARE" in opening or (
            "CREATE" in opening and bool(opening & {"MACRO", "FUNCTION"})
        )
        _check_parameters(rewriter, first, last)
        statements.append(parse_command(rewriter) if is_command else _with_mining(rewriter, first, last, connection))
    return statements
