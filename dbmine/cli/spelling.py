"""Gives a text file's columns a number or date type, where the mining needs one and the spelling is clear."""

from dataclasses import dataclass

from dbmine.cli.reading import TABLE
from dbmine.database import Database
from dbmine.errors import Error
from dbmine.index.labels import MOST_FRACTIONS, MOST_WHOLE
from dbmine.sqltext import commas, literal, quote

_TIMES = ("", " %H:%M", " %H:%M:%S", "T%H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_DAYS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%d %B %Y"),
    *("%b %d, %Y", "%B %d, %Y", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y"),
)


def _number_pattern(point: str, thousands: str) -> str:
    """A leading zero marks a code, which is no number."""
    whole = rf"0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{thousands} '\x{{a0}}\x{{202f}}]\d{{3}})+"
    return rf"[-+]?(?:(?:{whole})(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][-+]?\d+)?"


@dataclass(frozen=True)
class Spelling:
    separator: str | None
    decimal: str | None = None
    date_format: str | None = None
    missing: tuple[str, ...] = ()


def _as_number(db: Database, column: str, value: str, spelling: Spelling) -> str | None:
    fits = {
        point: f"bool_and(regexp_full_match({value}, {literal(_number_pattern(point, thousands))}))"
        for point, thousands in (".,", ",.")
    }
    facts = f"{commas(fits.values())}, min({value}) FILTER (regexp_matches({value}, '[.,]'))"
    ((as_point, as_comma, example),) = db.sql(f"SELECT {facts} FROM {TABLE}").fetchall()
    points = [point for point, fit in zip(fits, (as_point, as_comma), strict=True) if fit]
    points = [point for point in points if spelling.decimal in (None, point)]
    if len(points) == 2 and example and spelling.separator != ",":
        raise Error(
            f"In column {column}, {example} could have a decimal mark or a thousands mark. Say --decimal . or --decimal ,"
        )
    if not points:
        return None
    digits = f"replace(regexp_replace({value}, '[^-+0-9eE{points[0]}]', '', 'g'), ',', '.')"
    whole = f"SELECT bool_and(regexp_full_match({digits}, '[-+]?\\d{{1,18}}')) FROM {TABLE}"
    return f"{digits}::{'BIGINT' if db.sql(whole).fetchall()[0][0] else 'DOUBLE'}"


def _as_date(db: Database, column: str, value: str, spelling: Spelling) -> str | None:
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
        choices = " or ".join(f"--date-format {day}" for day in parsers)
        raise Error(f"In column {column}, {example} could be day first or month first. Say {choices}.")
    return first + "::DATE" * whole_days


def type_columns(db: Database, computed: list[str], itemised: list[str], spelling: Spelling) -> None:
    """Type the `computed` columns, and those `itemised` ones that have too many values to be items as they stand."""
    columns = list(dict.fromkeys([*computed, *itemised]))
    if not columns:
        return
    distinct = db.sql(f"SELECT {commas(f'count(DISTINCT {quote(column)})' for column in columns)} FROM {TABLE}")
    changes = []
    for column, values in zip(columns, distinct.fetchall()[0], strict=True):
        if column in computed or values > MOST_FRACTIONS:
            value = f"(CASE WHEN {quote(column)} NOT IN {literal(list(spelling.missing))} THEN {quote(column)} END)"
            typed = _as_number(db, column, value, spelling)
            if typed is None and (column in computed or values > MOST_WHOLE):
                typed = _as_date(db, column, value, spelling)
            changes += [f"{typed} AS {quote(column)}"] if typed else []
    if changes:
        db.sql(f"CREATE OR REPLACE TEMP TABLE {TABLE} AS SELECT * REPLACE ({commas(changes)}) FROM {TABLE}")
