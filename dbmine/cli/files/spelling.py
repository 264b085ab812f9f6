"""Gives a text file's columns a number or date type, where the mining needs one and the spelling is clear."""

import shlex
from dataclasses import dataclass

from dbmine.cli.files.reading import TABLE
from dbmine.database import Database
from dbmine.errors import Error, Unclear
from dbmine.runtime.sqltext import commas, literal, quote
from dbmine.sources.labels import MOST_FRACTIONS, MOST_WHOLE

MISSING_WORDS = ("na", "n/a", "#n/a", "n.a.", "?", "nan", "null", "none", "-", ".")
_MOST_STRAYS = 3  # More kinds of other text than this among numbers, and the column holds codes.
_UNITS = r"^[$€£¥] ?|(?:[ \x{a0}]?[%$€£¥]|[ \x{a0}][\pL°][\pL°/²³]{0,4})$"
_DATE_LIKE = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{4}(?:[ T].*)?|\d{4}[-/.]\d{1,2}[-/.]\d{1,2}(?:[ T].*)?"
_CLOCKS: tuple[str, ...] = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%H:%M:%SZ", "%H:%M:%S.%fZ", "%I:%M %p", "%I:%M:%S %p")
_CLOCKS += ("%H:%M:%S%z", "%H:%M:%S %z", "%H:%M:%S.%f%z")
_TIMES = ("", *(gap + clock for gap in " T" for clock in _CLOCKS))
_DAYS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%d %B %Y"),
    *("%b %d, %Y", "%B %d, %Y", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y"),
)


def _number_pattern(point: str, thousands: str) -> str:
    """A leading zero marks a code, which is no number."""
    whole = rf"0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{thousands} '\x{{a0}}\x{{202f}}]\d{{3}})+"
    return rf"[-+]?(?:(?:{whole})(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][-+]?\d+)?"


@dataclass(frozen=True)
class ValueFormat:
    separator: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    missing: tuple[str, ...] = ()


def _without_unit(db: Database, value: str) -> str:
    """$5 and 5 kg are numbers, if the whole column has the one unit."""
    units = f"SELECT count(DISTINCT regexp_extract({value}, {literal(_UNITS)})) FROM {TABLE}"
    return f"regexp_replace({value}, {literal(_UNITS)}, '')" if db.sql(units).fetchall()[0][0] == 1 else value


def _as_number(db: Database, column: str, value: str, spelling: ValueFormat) -> str | None:
    value = _without_unit(db, value)
    fits = {
        point: f"bool_and(regexp_full_match({value}, {literal(_number_pattern(point, thousands))}))"
        for point, thousands in (".,", ",.")
    }
    facts = f"{commas(fits.values())}, min({value}) FILTER (regexp_matches({value}, '[.,]'))"
    ((as_point, as_comma, example),) = db.sql(f"SELECT {facts} FROM {TABLE}").fetchall()
    points = [point for point, fit in zip(fits, (as_point, as_comma), strict=True) if fit]
    if len(points) == 2 and spelling.decimal:
        points = [spelling.decimal]
    if len(points) == 2 and example and spelling.separator != ",":
        readings = {f"the decimal mark is {point!r}": ["--decimal", point] for point in points}
        raise Unclear(f"In column {column}, {example} could have a decimal mark or a thousands mark.", readings)
    if not points:
        return None
    digits = f"replace(regexp_replace({value}, '[^-+0-9eE{points[0]}]', '', 'g'), ',', '.')"
    whole = f"SELECT bool_and(regexp_full_match({digits}, '[-+]?\\d{{1,18}}')) FROM {TABLE}"
    return f"{digits}::{'BIGINT' if db.sql(whole).fetchall()[0][0] else 'DOUBLE'}"


def _as_date(db: Database, column: str, value: str, spelling: ValueFormat) -> str | None:
    ((example,),) = db.sql(f"SELECT min({value}) FROM {TABLE}").fetchall()
    if not example or not any(character.isdigit() for character in example):
        return None
    days = [spelling.date_format] if spelling.date_format else _DAYS
    parsers = {
        day: f"try_strptime({value}, {literal([day + time for time in _TIMES if '%H' not in day or not time])})"
        for day in days
    }
    for rows in (f"(FROM {TABLE} LIMIT 50)", TABLE):
        tests = (f"bool_and({value} IS NULL OR coalesce(year({parser}) > 999, false))" for parser in parsers.values())
        fitting = db.sql(f"SELECT {commas(tests)} FROM {rows}").fetchall()[0]
        if not (parsers := {day: parser for (day, parser), fits in zip(parsers.items(), fitting, strict=True) if fits}):
            return None
    first, *others = parsers.values()
    facts = f"bool_and({first} = {(others or [first])[0]}), bool_and({first} = {first}::DATE)"
    ((agree, whole_days),) = db.sql(f"SELECT {facts} FROM {TABLE}").fetchall()
    if not agree:
        readings = {f"dates are written {day}": ["--date-format", day] for day in parsers}
        raise Unclear(f"In column {column}, {example} could be day first or month first.", readings)
    return first + "::DATE" * whole_days


def _question_strays(db: Database, column: str, value: str, dates_too: bool) -> None:
    """One 'unknown' would leave a column of numbers or dates as text, and so out of every rule."""
    figure = literal(rf"[-+$€£]?[\d.,]*\d(?:[eE][-+]?\d+)?%?|{_DATE_LIKE}")
    values = f"SELECT DISTINCT {value} AS text, regexp_full_match(text, {figure}) AS fits FROM {TABLE}"
    facts = (
        "count_if(fits), list(text ORDER BY text) FILTER (NOT fits), bool_or(regexp_full_match(text, '0\\d+')),"
        f" bool_and(regexp_full_match(text, {literal(_DATE_LIKE)})), min(text)"
    )
    ((figures, strays, has_codes, all_dates, example),) = db.sql(f"SELECT {facts} FROM ({values})").fetchall()
    as_text = f"or keep its values as text with --bins {shlex.quote(column + '=none')}."
    if all_dates and dates_too:
        raise Error(
            f"The dates in column {column}, such as {example}, do not all fit one format. Give it with --date-format,"
            f" {as_text}"
        )
    if strays and len(strays) <= _MOST_STRAYS and figures > MOST_FRACTIONS and not has_codes:
        readings = {
            "that means missing": [part for stray in strays for part in ("--missing", stray)],
            "the values are codes": ["--bins", f"{column}=none"],
        }
        raise Unclear(f"Column {column} holds numbers or dates, but also {strays[0]!r}.", readings)


def _unless_missing(column: str, spelling: ValueFormat) -> str:
    is_there = f"NOT list_contains({list(MISSING_WORDS)}, lower({quote(column)}))"
    is_there += f" AND {quote(column)} NOT IN {literal(list(spelling.missing))}" * bool(spelling.missing)
    return f"(CASE WHEN {is_there} THEN {quote(column)} END)"


def _typed(db: Database, column: str, spelling: ValueFormat, dates_too: bool) -> str | None:
    value = _unless_missing(column, spelling)
    typed = _as_number(db, column, value, spelling)
    if typed is None and dates_too:
        typed = _as_date(db, column, value, spelling)
    if typed is None:
        _question_strays(db, column, value, dates_too)
    return typed


def type_columns(db: Database, computed: list[str], itemised: list[str], spelling: ValueFormat) -> None:
    """Type the `computed` columns, and those `itemised` ones that have too many values to be items as they stand."""
    columns = list(dict.fromkeys([*computed, *itemised]))
    if not columns:
        return
    distinct = db.sql(f"SELECT {commas(f'count(DISTINCT {quote(column)})' for column in columns)} FROM {TABLE}")
    for column, values in zip(columns, distinct.fetchall()[0], strict=True):
        if column in computed or values > MOST_FRACTIONS:
            typed = _typed(db, column, spelling, dates_too=column in computed or values > MOST_WHOLE)
        else:  # A few numbers are items as they were typed, but NA among them is still missing.
            value = _unless_missing(column, spelling)
            are_numbers = (
                f"SELECT bool_and(try_cast({value} AS DOUBLE) IS NOT NULL) FROM {TABLE} WHERE {value} NOT NULL"
            )
            typed = value if db.sql(are_numbers).fetchall()[0][0] else None
        if typed:  # One at a time, since DuckDB would take minutes to plan hundreds together.
            db.sql(f"ALTER TABLE {TABLE} ALTER {quote(column)} SET DATA TYPE USING {typed}")
