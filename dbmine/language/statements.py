"""Parses MINE and the index statements."""

from contextlib import suppress
from functools import partial

from dbmine.language.cursor import Cursor
from dbmine.language.shapes import (
    AFTER_SHAPE,
    AFTER_WHERE,
    SHAPES,
    TRAILERS,
    aliased,
    parse_range,
    parse_shape,
    parse_source,
)
from dbmine.language.syntax import Command, CreateIndex, DropIndex, Expression, Question, RefreshIndex, ShowIndexes
from dbmine.language.tokens import Kind
from dbmine.miners import MINERS, Miner, check_clause, check_option, options
from dbmine.runtime.sqltext import commas, literal, quote, side_name, split_name, with_steps


def _filter(cursor: Cursor) -> str | None:
    return cursor.expression("the WHERE condition", AFTER_WHERE).sql if cursor.accept("WHERE") else None


def _option(cursor: Cursor, miner: Miner, found: dict[str, str]) -> None:
    start = cursor.peek()
    name = cursor.identifier("an option").lower()
    with cursor.blaming(start):
        check_option(miner, name)
    if name in found:
        cursor.fail(f"The option {name} is given twice.", start)
    if not cursor.accept(":="):
        cursor.expect("=")
    first, token = cursor.at, cursor.peek()
    value = cursor.expression(f"a value for {name}")
    takes_word = isinstance(options.OPTIONS[name].default, str)  # As in kind = closed.
    found[name] = literal(value.column) if value.column and takes_word else value.sql
    # Other values are expressions, and are checked once DuckDB has computed them.
    if cursor.at == first + 1 and token.kind in (Kind.NUMBER, Kind.STRING) and token.value != options.AUTO:
        with cursor.blaming(token), suppress(ValueError):
            number = int if token.value.isdigit() else float
            options.check_value(name, token.value if token.kind is Kind.STRING else number(token.value))


def _opens_clause(cursor: Cursor, miner: Miner, clause: str) -> bool:
    if cursor.peek().key == clause:
        with cursor.blaming(cursor.peek()):
            check_clause(miner, clause)
    return cursor.accept(clause)


def _group(cursor: Cursor, clause: str) -> Expression:
    start, is_word = cursor.peek(), cursor.peek().is_name
    # A column alone may have any name, even one that SQL reserves.
    if is_word and (cursor.peek(1).kind is Kind.END or cursor.peek(1).key in (",", ")", ";", *AFTER_WHERE)):
        return Expression.of_column(cursor.identifier("a column"))
    group = aliased(cursor, "a column", (*AFTER_SHAPE, "BASKET"))
    if clause == "PER" and not (group.column or group.alias):
        cursor.fail(f"The result needs a name for this group, as in PER {group.sql} AS name.", start)
    return group


def _groups(cursor: Cursor, clause: str) -> tuple[Expression, ...]:
    first, read = cursor.at, partial(_group, cursor, clause)
    if cursor.peek().key == "(":
        cursor.skip_group()
        after, cursor.at = cursor.peek(), first
        if after.kind is Kind.END or after.key in (")", ";", *AFTER_SHAPE):
            return tuple(cursor.enclosed(read))
    return tuple(cursor.separated(read))


def _as_argument(groups: tuple[Expression, ...]) -> list[str] | dict[str, str]:
    is_plain = all(group.column and not group.alias and len(split_name(group.sql)) == 1 for group in groups)
    return [group.name for group in groups] if is_plain else {group.name: group.sql for group in groups}


def parse_mine(cursor: Cursor) -> Question:
    cursor.expect("MINE")
    miner = MINERS[cursor.choose(*map(str.upper, MINERS)).lower()]
    cursor.expect(*miner.keyword.split()[1:], "FROM")
    source = parse_source(cursor)
    shape = parse_shape(cursor) if source.name is None or cursor.peek().key in ("BASKET", *SHAPES) else None
    condition = _filter(cursor)
    per = _groups(cursor, "PER") if cursor.accept("PER") else ()
    given = _groups(cursor, "GIVEN") if _opens_clause(cursor, miner, "GIVEN") else ()
    context = cursor.enclosed(lambda: parse_range(cursor)) if _opens_clause(cursor, miner, "CONTEXT") else []
    found: dict[str, str] = {}
    if cursor.peek().key == "WITH" and cursor.peek(1).key not in ("NO", "DATA"):
        cursor.expect("WITH")
        if not cursor.accept("(", ")"):
            cursor.enclosed(lambda: _option(cursor, miner, found))
    _check_end(cursor)
    return Question(miner, source, shape, condition, per, given, tuple(context), found)


def _check_end(cursor: Cursor) -> None:
    token = cursor.peek()
    repeats_options = token.key == "WITH" and cursor.peek(1).key == "("
    if token.kind is Kind.END or (token.key in (")", ";", *TRAILERS) and not repeats_options):
        return
    order = "Clauses go in the order FROM, shape, WHERE, PER, GIVEN, CONTEXT, WITH, ORDER BY, LIMIT."
    if token.key == "AS":
        cursor.fail("A source takes no alias.")
    if token.key in ("JOIN", "LEFT", "INNER", "NATURAL", "CROSS", ","):
        cursor.fail("To mine a join, put it in a query: FROM (SELECT ... JOIN ...) BASKET ...")
    if token.key == "GROUP":
        cursor.fail("To mine each group apart, use PER. To group the results, put MINE in a subquery.")
    if token.key in ("BASKET", *SHAPES, *AFTER_SHAPE):
        cursor.fail(f"{token.key} cannot stand here. {order} To filter the results, put MINE in a subquery.")
    cursor.expected("a clause such as WHERE, PER or WITH", ("BASKET", *SHAPES, "MISSING", *AFTER_SHAPE))


def starts_command(cursor: Cursor) -> bool:
    keys = [cursor.peek(ahead).key for ahead in range(6)]
    rest = [key for key in keys[1:] if key not in ("OR", "REPLACE", "TEMP", "TEMPORARY")]
    if keys[0] == "SHOW":  # SHOW mining alone describes a table.
        return keys[1] == "MINING" and cursor.peek(2).kind is Kind.WORD
    return keys[0] in ("CREATE", "DROP", "REFRESH") and rest[:1] == ["MINING"]


def _create(cursor: Cursor) -> CreateIndex:
    replace = cursor.accept("OR", "REPLACE")
    temporary = cursor.accept("TEMP") or cursor.accept("TEMPORARY")
    cursor.expect("MINING", "INDEX")
    if replace and cursor.peek().key == "IF" and cursor.peek(1).key == "NOT":
        cursor.fail("OR REPLACE and IF NOT EXISTS cannot be used together.")
    if_not_exists = cursor.accept("IF", "NOT", "EXISTS")
    name = cursor.name("a name for the index")
    cursor.expect("ON")
    source = parse_source(cursor)
    if cursor.peek().key == "AS":
        cursor.fail("A source takes no alias.")
    return CreateIndex(name, source, parse_shape(cursor), _filter(cursor), replace, temporary, if_not_exists)


def parse_command(cursor: Cursor) -> Command:
    verb = cursor.choose("CREATE", "DROP", "REFRESH", "SHOW")
    command: Command
    if verb == "CREATE":
        command = _create(cursor)
    elif verb == "SHOW":
        cursor.expect("MINING", "INDEXES")
        command = ShowIndexes()
    else:
        cursor.expect("MINING", "INDEX")
        if_exists = verb == "DROP" and cursor.accept("IF", "EXISTS")
        name = cursor.name("the name of an index")
        command = DropIndex(name, if_exists) if verb == "DROP" else RefreshIndex(name)
    if cursor.peek().kind is not Kind.END and cursor.peek().key != ";":
        cursor.expected("the end of the statement", ("KEEP", "CUSTOMER", "HIERARCHY", "WHERE", "MISSING"))
    return command


def function_call(question: Question, open_filter: bool = False) -> str:
    """The SELECT that asks the question, for a MINE that cannot run ahead of its statement, as in a view.

    A function takes its condition as text, where the parameters of a macro or a prepared statement cannot reach it.
    With `open_filter`, the condition stays SQL.
    """
    name, condition, steps = question.source.name, question.filter, {}
    if open_filter and condition and name and not question.shape:
        baskets = f"{quote(*side_name(name, 'baskets'))} AS {quote(name[-1])}"
        steps["dbmine_where"] = f"SELECT dbmine_position FROM {baskets} WHERE {condition}"
        condition = "dbmine_position IN (FROM dbmine_where)"
    elif open_filter and condition:
        steps["dbmine_source"], name, condition = f"FROM {question.source.sql} WHERE {condition}", None, None
    elif name is None:  # The functions take only a name for their source, so any other kind is given one.
        steps["dbmine_source"] = f"FROM {question.source.sql}"
    arguments = {
        "shape": question.shape and question.shape.text,
        "filter": condition,
        "per": _as_argument(question.per),
        "given": _as_argument(question.given),
        "context": commas(limits.text for limits in question.context),
    }
    named = [f"{argument} := {literal(value)}" for argument, value in arguments.items() if value]
    named += [f"{quote(option)} := {value}" for option, value in question.options.items()]
    source = literal(quote(*name or ["dbmine_source"]))
    call = f"SELECT * FROM {question.miner.function}({commas([source, *named])})"
    return f"SELECT * FROM ({with_steps(steps, call)})" if steps else call
