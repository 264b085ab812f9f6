"""Tells a one-hot table, which may hold quantities or any words for present and absent, from a table of values."""

from typing import NamedTuple

from dbmine.cli.files.reading import TABLE
from dbmine.cli.files.spelling import MISSING_WORDS
from dbmine.database import Database
from dbmine.errors import Unclear
from dbmine.runtime.sqltext import commas, literal, quote
from dbmine.sources.labels import FALSE_TEXTS, TRUE_TEXTS

_ABSENT = [*FALSE_TEXTS, *MISSING_WORDS, "absent", "off", "not bought", "not purchased", "nein", "non", "nee"]
_PRESENT = [*TRUE_TEXTS, "present", "on", "bought", "purchased", "ja", "oui", "si", "sí"]
SURELY_SPARSE, PERHAPS_SPARSE = 0.4, 0.15  # Shares of cells that are empty or zero, in a table of quantities.
RAISED = "dbmine_raised"  # For each flag in a row, whether its item is present.
AS_VALUES = {"every value is an item, such as size=large": ["--layout", "wide"]}


def _number(column: str) -> str:
    return f"try_cast(replace({quote(column)}::VARCHAR, ',', '.') AS DOUBLE)"


def _is_raised(column: str, missing: list[str]) -> str:
    text = f"{quote(column)}::VARCHAR"
    is_word = f"NOT list_contains({_ABSENT}, lower({text}))" + f" AND {text} NOT IN {literal(missing)}" * bool(missing)
    return f"coalesce({is_word} AND coalesce({_number(column)} > 0, true), false)"


def add_raised(db: Database, columns: list[str], missing: list[str]) -> None:
    """Add the column RAISED. As one list it is planned at once, where hundreds of expressions take many seconds."""
    cells = commas(f"{quote(name)}::VARCHAR" for name in columns)
    raised = f"list_transform([{cells}], lambda cell: {_is_raised('cell', missing)})"
    db.sql(f"CREATE OR REPLACE TEMP TABLE {TABLE} AS SELECT *, {raised} AS {RAISED} FROM {TABLE}")


class Profile(NamedTuple):
    """What a column holds where it is not plainly absent."""

    share: float
    words: list[str]  # A few of those that are neither numbers nor a way to say yes.
    quantities: int  # The distinct numbers but 1.
    says_yes: bool


def profiles(db: Database, columns: list[str], missing: list[str], rows: str) -> dict[str, Profile]:
    cells = (
        f"(SELECT {commas(f'{quote(name)}::VARCHAR AS c{place}' for place, name in enumerate(columns))} FROM {rows})"
    )
    found = db.sql(f"""
        WITH cells AS (
            SELECT name, cell, count(*) AS n, {_number("cell")} AS number, {_is_raised("cell", missing)} AS raised,
                raised AND number IS NULL AND NOT list_contains({_PRESENT}, lower(cell)) AS is_word
            FROM (UNPIVOT {cells} ON * INTO NAME name VALUE cell) GROUP BY name, cell
        )
        SELECT name, sum(n * raised::INTEGER) / (SELECT count(*) FROM {rows}),
            coalesce(min(cell, 50) FILTER (is_word), []), count(DISTINCT number) FILTER (number NOT IN (0, 1)),
            bool_or(raised AND NOT is_word)
        FROM cells GROUP BY name
    """)
    by_name = {name: Profile(*facts) for name, *facts in found.fetchall()}
    return {name: by_name.get(f"c{place}", Profile(0, [], 0, False)) for place, name in enumerate(columns)}


def holds_flags(found: dict[str, Profile], is_chosen: bool) -> bool:
    """With `is_chosen` the user has said that it does, and only what cannot be read so is refused."""
    words = sorted({word for profile in found.values() for word in profile.words})
    empty = 1 - sum(profile.share for profile in found.values()) / len(found)
    has_quantities = any(profile.quantities for profile in found.values())
    if len(words) == 2 and not empty and not has_quantities and (is_chosen or len(found) > 2):
        readings = {f"{word!r} means absent": ["--layout", "flags", "--missing", word] for word in words}
        raise Unclear(f"Every cell holds {words[0]!r} or {words[1]!r}.", readings | AS_VALUES)
    says_yes = any(profile.says_yes for profile in found.values())
    if 0 < len(words) <= 2 and not has_quantities and all(p.says_yes for p in found.values() if p.words):
        flags = ["--layout", "flags", *(part for word in words for part in ("--missing", word))]
        raise Unclear(f"The columns hold yes and no, but also {words[0]!r}.", {"that means absent": flags} | AS_VALUES)
    # A mark for present is the one word of every column, or the column's own name.
    is_marked = (len(words) == 1 and not says_yes) or all(p.words in ([], [name]) for name, p in found.items())
    is_mixed = any(p.words and p.quantities for p in found.values())
    if is_chosen and (is_mixed or not is_marked):
        column, profile = max(found.items(), key=lambda entry: len(entry[1].words))
        readings = {f"{column} is no item": ["--ignore", column]} | AS_VALUES
        raise Unclear(f"{column} holds {profile.words[0]!r}, which is neither present nor absent.", readings)
    if is_chosen or not is_marked or is_mixed or not has_quantities:
        return is_chosen or (is_marked and not is_mixed)
    if empty < PERHAPS_SPARSE or any(profile.share == 1 for profile in found.values()):
        return False
    if empty < SURELY_SPARSE:
        readings = {"a number above 0 means that the item was bought": ["--layout", "flags"]} | AS_VALUES
        raise Unclear("The columns could hold quantities of items, or measures.", readings)
    return True
