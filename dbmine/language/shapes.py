"""Parses sources, shapes and context ranges."""

from contextlib import suppress
from dataclasses import replace

import duckdb

from dbmine.errors import Error
from dbmine.language.cursor import Cursor
from dbmine.language.expressions import changeable_call, has_subquery, syntax_error
from dbmine.language.syntax import NO_BINS, Bins, Expression, Hierarchy, Range, Shape, Source, WideColumn
from dbmine.language.tokens import Kind, tokenize
from dbmine.runtime import reference

SHAPES = ("ITEM", "ITEMS", "COLUMNS", "FLAGS")
# What may follow a MINE statement, as it may follow a SELECT.
TRAILERS = ("ORDER", "LIMIT", "OFFSET", "FETCH", "UNION", "INTERSECT", "EXCEPT", "RETURNING", "ON", "WITH")
AFTER_WHERE = ("PER", "GIVEN", "CONTEXT", "GROUP", *TRAILERS)
AFTER_SHAPE = ("KEEP", "CUSTOMER", "HIERARCHY", "WHERE", *AFTER_WHERE)
MAX_BINS = 1000


def parse_source(cursor: Cursor) -> Source:
    first, name = cursor.at, None
    if cursor.peek().kind in (Kind.STRING, Kind.PARAMETER):
        cursor.at += 1
    else:
        if cursor.peek().key != "(":
            name = cursor.name("a table, a view, a file or a query")
        if cursor.peek().key == "(":
            cursor.skip_group()
            name = None
    sql = cursor.text(first, cursor.at)
    if name is None and (complaint := syntax_error(f"FROM {sql}")):
        cursor.fail(f"Cannot read the source: {complaint}.", cursor.tokens[first])
    return Source(sql, name)


def aliased(cursor: Cursor, what: str, stops: tuple[str, ...] = ()) -> Expression:
    expression = cursor.expression(what, ("AS", *stops))
    return replace(expression, alias=cursor.identifier("a name")) if cursor.accept("AS") else expression


def _keys(cursor: Cursor) -> list[Expression]:
    first, what = cursor.at, "the basket key"
    if cursor.peek().key == "(" and cursor.peek(1).key not in ("SELECT", "FROM", "WITH"):
        cursor.skip_group()
        is_list, cursor.at = cursor.peek().key in SHAPES, first
        if is_list:
            return cursor.enclosed(lambda: aliased(cursor, what))
    return [aliased(cursor, what, (*SHAPES, *AFTER_SHAPE))]


def _constant(cursor: Cursor, what: str) -> str:
    """The text of a number, a string or a date: as it was typed if it is a literal, or else as DuckDB computes it."""
    start, sql = cursor.peek(), cursor.expression(what).sql
    *prefix, value, _ = tokenize(sql)
    dressing = " ".join(token.key or "?" for token in prefix)
    if value.kind in (Kind.NUMBER, Kind.STRING) and dressing in ("", "+", "-", "DATE", "TIMESTAMP", "TIMESTAMPTZ"):
        return "-" * (dressing == "-") + value.value
    text = kind = None
    if not changeable_call(sql) and not has_subquery(sql):
        with suppress(duckdb.Error):
            ((text, kind),) = reference.ask(f"SELECT value::VARCHAR, typeof(value) FROM (SELECT ({sql}) AS value)")
    if text is None:
        cursor.fail(f"Expected {what} as a constant number, string or date.", start)
    return text.removesuffix(".0") if kind in ("FLOAT", "DOUBLE") else text


def _constants(cursor: Cursor, what: str, opener: str) -> tuple[str, ...]:
    if cursor.peek().kind is Kind.PARAMETER:
        inlined = Cursor(cursor.text(cursor.at, cursor.at + 1))
        cursor.at += 1
        return _constants(inlined, what, "[")
    return tuple(cursor.enclosed(lambda: _constant(cursor, what), opener))


def parse_bins(cursor: Cursor) -> Bins:
    if cursor.accept("NONE"):
        return NO_BINS
    start, text = cursor.peek(), cursor.text(cursor.at, cursor.at + 1)
    if text.startswith("["):
        edges = _constants(cursor, "a bin edge", "[")
        if len(edges) < 2:
            cursor.fail("BINS [...] needs at least two edges.", start)
        return edges
    if not (text.isascii() and text.isdigit() and 1 <= int(text) <= MAX_BINS):
        cursor.expected(f"a number of bins from 1 to {MAX_BINS}, a list of edges or NONE", ["NONE"])
    cursor.at += 1
    return int(text)


def _wide_entry(cursor: Cursor, shape: Shape) -> Shape:
    if cursor.accept("*"):
        excluded = []
        if cursor.accept("EXCLUDE"):
            enclosed = cursor.peek().key == "("
            excluded = cursor.enclosed(lambda: cursor.identifier("a column")) if enclosed else []
            excluded = excluded or [cursor.identifier("a column")]
        start = cursor.peek()
        bins = parse_bins(cursor) if shape.kind == "COLUMNS" and cursor.accept("BINS") else None
        if isinstance(bins, tuple):
            cursor.fail("* takes a number of bins. Edges belong to one column, so list it by name.", start)
        return replace(shape, star=True, excluded=(*shape.excluded, *excluded), star_bins=bins)
    start = cursor.peek()
    expression = aliased(cursor, "a column", ("BINS",))
    if any(column.expression.name.lower() == expression.name.lower() for column in shape.columns):
        cursor.fail(f"The column {expression.name!r} is listed twice.", start)
    bins = parse_bins(cursor) if shape.kind == "COLUMNS" and cursor.accept("BINS") else None
    return replace(shape, columns=(*shape.columns, WideColumn(expression, bins)))


def _wide(cursor: Cursor, shape: Shape) -> Shape:
    def read() -> None:
        nonlocal shape
        shape = _wide_entry(cursor, shape)

    cursor.enclosed(read)
    if cursor.accept("MISSING"):
        shape = replace(shape, missing=_constants(cursor, "a value that means missing", "("))
    return shape


def _hierarchy(cursor: Cursor) -> Hierarchy:
    source = parse_source(cursor)
    cursor.expect("CHILD")
    child = cursor.expression("the child column", ("PARENT",))
    cursor.expect("PARENT")
    return Hierarchy(source, child.sql, cursor.expression("the parent column", AFTER_SHAPE).sql)


def parse_shape(cursor: Cursor) -> Shape:
    first = cursor.at
    if cursor.peek().key not in ("BASKET", *SHAPES):
        cursor.choose("BASKET", *SHAPES[1:])
    keys = _keys(cursor) if cursor.accept("BASKET") else []
    if not keys and cursor.peek().key == "ITEM":
        cursor.fail("ITEM needs a key before it: BASKET key ITEM expr. For a list per row, use ITEMS.")
    shape = Shape(cursor.choose(*SHAPES), tuple(keys))
    if shape.wide:
        shape = _wide(cursor, shape)
    else:
        shape = replace(shape, value=cursor.expression(f"the {shape.kind} expression", AFTER_SHAPE).sql)
    while True:
        if not shape.keep and cursor.accept("KEEP"):
            shape = replace(shape, keep=tuple(cursor.enclosed(lambda: aliased(cursor, "a column to keep"))))
        elif not shape.customer and cursor.accept("CUSTOMER"):
            shape = replace(shape, customer=aliased(cursor, "the customer", AFTER_SHAPE))
        elif not shape.hierarchy and cursor.accept("HIERARCHY"):
            shape = replace(shape, hierarchy=_hierarchy(cursor))
        else:
            return replace(shape, text=cursor.text(first, cursor.at))


def parse_range(cursor: Cursor) -> Range:
    first, condition = cursor.at, cursor.expression("a context condition")
    end, cursor.at = cursor.at, first
    with suppress(Error):
        limits = _limits(cursor)
        if cursor.at == end and cursor.tokens[first].key != "NOT":
            return limits
    cursor.at = end
    return Range(condition, is_condition=True)


def _limits(cursor: Cursor) -> Range:
    value = cursor.expression(
        "a context variable", ("BETWEEN", "<=", ">=", "<", ">", "=", "NOT", "AND", "OR", "IS", "IN")
    )
    test = cursor.choose("BETWEEN", "<=", ">=")
    bound = cursor.expression("a limit of the normal range", ("AND", "OR")).sql
    if test != "BETWEEN":
        return Range(value, high=bound) if test == "<=" else Range(value, low=bound)
    cursor.expect("AND")
    return Range(value, bound, cursor.expression("a limit of the normal range", ("AND", "OR")).sql)


def parse_ranges(cursor: Cursor) -> list[Range]:
    return cursor.separated(lambda: parse_range(cursor))
