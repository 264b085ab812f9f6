"""Splits a script into statements, and splices the SELECT for each MINE into the SQL around it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import duckdb

from dbmine.errors import Error
from dbmine.language.cursor import CLOSERS, OPENERS, Cursor
from dbmine.language.statements import function_call, parse_command, parse_mine, starts_command
from dbmine.language.syntax import Command
from dbmine.language.tokens import Kind, Token, tokenize
from dbmine.sqltext import literal

Parameters = Sequence[Any] | Mapping[str, Any] | None

_WRITERS = ("INSERT", "UPDATE", "DELETE", "MERGE_INTO", "COPY")


@dataclass(frozen=True)
class Query:
    """One statement for DuckDB."""

    sql: str
    only_reads: bool
    parameters: Parameters = None
    must_run: bool = False  # It is not the script's last, so nobody will read it.
    # For a statement that stores what it mines: its text, as SQL and MINE calls by turns.
    pieces: tuple[str, ...] = ()

    @property
    def stores_mining(self) -> bool:
        return len(self.pieces) > 1

    @property
    def minings(self) -> tuple[str, ...]:
        return self.pieces[1::2]

    def with_stand_ins(self, stand_ins: list[str]) -> "Query":
        pieces = list(self.pieces)
        pieces[1::2] = stand_ins
        return replace(self, sql="".join(pieces), pieces=())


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
            if before == ";" or re.match(r"((NEG|CON|PAR)\w* )?(RULE|ITEMSET|STAGE)S? FROM\b", following):
                starts.add(at)
    return starts


class _Rewriter(Cursor):
    """Its `text` is plain SQL: a MINE inside becomes a function call, and a bound parameter becomes a literal."""

    def __init__(self, sql: str, values: Mapping[str, Any]) -> None:
        super().__init__(sql)
        self.values, self.minings = values, _find_minings(self.tokens)
        self.rewritten: dict[int, tuple[str, int]] = {}

    def text(self, first: int, last: int) -> str:
        return "".join(self.pieces(first, last, inline=True))

    def _mining(self, at: int) -> tuple[str, int]:
        if at not in self.rewritten:
            resume, self.at = self.at, at
            call = function_call(parse_mine(self))
            self.rewritten[at], self.at = (call, self.at), resume
        return self.rewritten[at]

    def pieces(self, first: int, last: int, inline: bool) -> list[str]:
        pieces, at, copied = [""], first, self.tokens[first].start
        while at < last:
            token = self.tokens[at]
            if at in self.minings:
                call, at = self._mining(at)
                pieces[-1] += self.sql[copied : token.start]
                pieces += [call, ""]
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


def _plain(sql: str, parameters: Parameters, connection: duckdb.DuckDBPyConnection) -> list[Query]:
    """Parsing apart from running keeps a syntax error from aborting the caller's transaction."""
    statements = connection.extract_statements(sql)
    queries = []
    for statement in statements:
        is_last, reads = statement is statements[-1], statement.type.name == "SELECT"
        text = sql if len(statements) == 1 else statement.query
        queries.append(Query(text, reads, parameters if is_last else None, must_run=not is_last))
    return queries


def _with_mining(rewriter: _Rewriter, first: int, last: int, connection: duckdb.DuckDBPyConnection) -> Query:
    pieces = rewriter.pieces(first, last, inline=False)
    sql = "".join(pieces)
    (statement,) = connection.extract_statements(sql)
    values = {name: rewriter.values[name.lower()] for name in statement.named_parameters if rewriter.values}
    tokens = rewriter.tokens[first:last]
    creates_table = statement.type.name == "CREATE" and "TABLE" in [token.key for token in tokens[:5]]
    creates_table &= all(token.key not in ("MACRO", "FUNCTION") for token in tokens[:4])
    stores = (creates_table or statement.type.name in _WRITERS) and _stands_alone(rewriter, first, last)
    return Query(sql, statement.type.name == "SELECT", values or None, pieces=tuple(pieces) if stores else ())


def _stands_alone(rewriter: _Rewriter, first: int, last: int) -> bool:
    """Whether no MINE can depend on the SQL around it, which takes a CTE or a lateral join before it."""
    around, at = [], first
    while at < last:
        around.append(rewriter.tokens[at].key)
        at = rewriter.rewritten[at][1] if at in rewriter.minings else at + 1
    before = around[: len(around) - around[::-1].index("MINE")]
    return "WITH" not in before and "LATERAL" not in before


def _statement_spans(tokens: list[Token]) -> list[tuple[int, int]]:
    ends = [at for at, token in enumerate(tokens) if token.key == ";" or token.kind is Kind.END]
    return [(first, last) for first, last in zip([0, *(end + 1 for end in ends)], ends, strict=False) if first < last]


def _is_ours(sql: str) -> bool:
    if not re.search(r"\bmin(e|ing)\b", sql, re.IGNORECASE):
        return False
    tokens = tokenize(sql)
    commands = (starts_command(Cursor(sql, tokens, first)) for first, _ in _statement_spans(tokens))
    return bool(_find_minings(tokens)) or any(commands)


def split_script(sql: str, parameters: Parameters, connection: duckdb.DuckDBPyConnection) -> list[Query | Command]:
    """Parse every statement before any runs. As in DuckDB, parameters belong to the last."""
    try:
        if not _is_ours(sql):
            return list(_plain(sql, parameters, connection))
    except Error as unreadable:
        try:
            return list(_plain(sql, parameters, connection))
        except duckdb.ParserException:
            raise unreadable from None
    rewriter = _Rewriter(sql, {})
    spans = _statement_spans(rewriter.tokens)
    statements: list[Query | Command] = []
    for first, last in spans:
        rewriter.at, is_last = first, last == spans[-1][1]
        is_command, mines = starts_command(rewriter), any(first <= at < last for at in rewriter.minings)
        if not (is_command or mines):
            plain = _plain(Cursor.text(rewriter, first, last), parameters if is_last else None, connection)
            statements += [replace(query, must_run=not is_last) for query in plain]
            continue
        rewriter.values = _named_values(parameters) if is_last else {}
        _check_parameters(rewriter, first, last)
        statements.append(parse_command(rewriter) if is_command else _with_mining(rewriter, first, last, connection))
    return statements
