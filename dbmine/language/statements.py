"""Parses MINE and the index statements."""

from contextlib import suppress

from dbmine import options
from dbmine.errors import Error
from dbmine.language.cursor import Cursor
from dbmine.language.shapes import AFTER_SHAPE, AFTER_WHERE, SHAPES, TRAILERS, parse_ranges, parse_shape, parse_source
from dbmine.language.syntax import Command, CreateIndex, DropIndex, Mine, RefreshIndex, ShowIndexes
from dbmine.language.tokens import Kind
from dbmine.sqltext import commas, literal, quote, side_name, with_steps

MINERS = ("ITEMSETS", "RULES", "NEGATIVE", "CONTEXT", "PARETO", "STAGES")
_WORD_OPTIONS = ("kind", "rank_by", "method", "adjustment")


def _filter(cursor: Cursor) -> str | None:
    return cursor.expression("the WHERE condition", AFTER_WHERE).sql if cursor.accept("WHERE") else None


def _option(cursor: Cursor, miner: str, found: dict[str, str]) -> None:
    start = cursor.peek()
    name = cursor.identifier("an option").lower()
    try:
        options.check_name(miner, name)
    except Error as error:
        cursor.fail(str(error), start)
    if name in found:
        cursor.fail(f"The option {name} is given twice.", start)
    if not cursor.accept(":="):
        cursor.expect("=")
    first, token = cursor.at, cursor.peek()
    value = cursor.expression(f"a value for {name}")
    found[name] = literal(value.column) if value.column and name in _WORD_OPTIONS else value.sql
    # Other values are expressions, and are checked once DuckDB has computed them.
    if cursor.at == first + 1 and token.kind in (Kind.NUMBER, Kind.STRING) and token.value != options.AUTO:
        try:
            with suppress(ValueError):
                number = int if token.value.isdigit() else float
                options.check_value(name, token.value if token.kind is Kind.STRING else number(token.value))
        except Error as error:
            cursor.fail(str(error), token)


def parse_mine(cursor: Cursor) -> Mine:
    cursor.expect("MINE")
    miner = cursor.choose(*MINERS).lower()
    if miner in ("negative", "context", "pareto"):
        cursor.expect("RULES")
    cursor.expect("FROM")
    source = parse_source(cursor)
    shape = parse_shape(cursor) if source.name is None or cursor.peek().key in ("BASKET", *SHAPES) else None
    condition = _filter(cursor)
    per: list[str] = []
    if cursor.accept("PER"):
        enclosed = cursor.accept("(")
        per = cursor.separated(lambda: cursor.identifier("a column"))
        if enclosed:
            cursor.expect(")")
    context = None
    if cursor.peek().key == "CONTEXT" and miner not in ("context", "stages"):
        cursor.fail("CONTEXT belongs to MINE CONTEXT RULES and MINE STAGES.")
    if cursor.accept("CONTEXT"):
        cursor.expect("(")
        first = cursor.at
        parse_ranges(cursor)
        context = cursor.text(first, cursor.at)
        cursor.choose(")", ",")
    found: dict[str, str] = {}
    if cursor.peek().key == "WITH" and cursor.peek(1).key not in ("NO", "DATA"):
        cursor.expect("WITH")
        if not cursor.accept("(", ")"):
            cursor.enclosed(lambda: _option(cursor, miner, found))
    _check_end(cursor)
    return Mine(miner, source, shape, condition, tuple(per), context, found)


def _check_end(cursor: Cursor) -> None:
    token = cursor.peek()
    repeats_options = token.key == "WITH" and cursor.peek(1).key == "("
    if token.kind is Kind.END or (token.key in (")", ";", *TRAILERS) and not repeats_options):
        return
    order = "Clauses go in the order FROM, shape, WHERE, PER, CONTEXT, WITH, ORDER BY, LIMIT."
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
        cursor.expected("the end of the statement", ("KEEP", "HIERARCHY", "WHERE", "MISSING"))
    return command


def function_call(mine: Mine, open_filter: bool = False) -> str:
    """The SELECT that does what the statement says.

    A function takes its condition as text, where the parameters of a macro or a prepared statement cannot reach it.
    With `open_filter`, the condition stays SQL.
    """
    name, condition, steps = mine.source.name, mine.filter, {}
    if open_filter and condition and name and not mine.shape:
        baskets = f"{quote(*side_name(name, 'baskets'))} AS {quote(name[-1])}"
        steps["dbmine_where"] = f"SELECT dbmine_position FROM {baskets} WHERE {condition}"
        condition = "dbmine_position IN (FROM dbmine_where)"
    elif open_filter and condition:
        steps["dbmine_source"], name, condition = f"FROM {mine.source.sql} WHERE {condition}", None, None
    elif name is None:  # The functions take only a name for their source, so any other kind is given one.
        steps["dbmine_source"] = f"FROM {mine.source.sql}"
    arguments = {
        "shape": mine.shape and mine.shape.text,
        "filter": condition,
        "per": list(mine.per),
        "context": mine.context,
    }
    named = [f"{argument} := {literal(value)}" for argument, value in arguments.items() if value]
    named += [f"{quote(option)} := {value}" for option, value in mine.options.items()]
    call = (
        f"SELECT * FROM {options.FUNCTIONS[mine.miner]}({commas([literal(quote(*name or ['dbmine_source'])), *named])})"
    )
    return f"SELECT * FROM ({with_steps(steps, call)})" if steps else call
