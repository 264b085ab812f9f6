"""Hashes that change when a source's values do. Summed over rows, they ignore order and add up by parts."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from dbmine.runtime.sqltext import commas, quote
from dbmine.sources.rows import SourceRows

# DuckDB hashes some unequal values of these types alike: -1 and 0 as HUGEINT, [] and NULL, a month and 30 days.
_WEAKLY_HASHED = r"HUGEINT|DECIMAL\((19|[23]\d)|INTERVAL|MAP|VARIANT|\]"
# In these, edits to the 8th and 16th bytes can cancel in DuckDB's hash. They cannot once the bytes are shifted too.
_STRINGS = "VARCHAR|BLOB|JSON|BIT"
_BARE_CALL = r'\w+\([\w\s".,*]*\)'
_MAKES_ZONED = r"(?i)time(stamp)?tz|time\s*zone|to_timestamp|strptime"


class Totals(NamedTuple):
    """Some rows, and the sum of their hashes."""

    rows: int = 0
    hash: int = 0

    @classmethod
    def of(cls, parts: Iterable[Any]) -> Self:
        return cls(*map(sum, zip((0, 0), *((part.rows, part.hash) for part in parts), strict=True)))


def _is_typed(value: str, pattern: str) -> str:
    return f"regexp_matches(typeof({value}), '{pattern}')"


def _text_hash(value: str) -> str:
    text = f"{value}::VARCHAR COLLATE C"  # Under another collation, DuckDB would not see an edit to the letter case.
    return f"CASE WHEN strlen({text}) > 12 THEN hash({text}, concat('    ', {text})) ELSE hash({text}) END"


def _value_hash(value: str) -> str:
    return (
        f"CASE WHEN {_is_typed(value, f'{_STRINGS}|{_WEAKLY_HASHED}')} THEN {_text_hash(value)} ELSE hash({value}) END"
    )


def _cells_hash(cells: str) -> str:
    """Sort keys lay a wide row's bytes out at a third of the cost of text."""
    key = f"{cells}, 'ASC NULLS LAST'"
    return f"""CASE
        WHEN {_is_typed(cells, _WEAKLY_HASHED)} THEN {_text_hash(cells)}
        WHEN {_is_typed(cells, _STRINGS)}
        THEN hash(create_sort_key({key}), create_sort_key(0::SMALLINT, 'ASC NULLS LAST', {key}))
        ELSE hash({cells})
    END"""


def _combined(hashes: list[str]) -> str:
    """The 1 is there because DuckDB hashes 0 to 0, which a sum would not notice."""
    return f"hash(hash(1, {commas(hashes)}))"


def _row_hash(source_rows: SourceRows) -> str:
    hashes = {name: _value_hash(name) for name in source_rows.columns}
    if source_rows.shape.wide:
        hashes["dbmine_value"] = _cells_hash("dbmine_value")
    if source_rows.inputs:
        hashes["dbmine_inputs"] = commas(_value_hash(f"dbmine_inputs.{quote(name)}") for name in source_rows.inputs)
    if source_rows.shape.kind == "ITEMS":  # The order of a list does not matter, and varies when a query gathers it.
        hashes["dbmine_value"] = (
            f"list_sum(list_transform(dbmine_value, lambda item: {_combined([_value_hash('item')])}))"
        )
    return _combined(list(hashes.values()))


def placed_hash(source_rows: SourceRows) -> str:
    """A row's hash, tied to its basket. Segments are compared by this, so a keyless row must keep its number."""
    return _row_hash(source_rows) if source_rows.shape.keys else _combined(["dbmine_key_0", _row_hash(source_rows)])


def _zone_followers(source_rows: SourceRows) -> list[str]:
    """Values that are hashed before a label or an aggregate is made of them. If zoned, they follow the session."""
    values = ["dbmine_value"] * source_rows.shape.wide
    for entry, aggregate in source_rows.kept:
        if aggregate and not re.fullmatch(_BARE_CALL, entry.sql):
            values += [f"dbmine_inputs.{quote(name)}" for name in source_rows.columns_of(entry)]
            values += ["NULL::TIMESTAMPTZ"] * bool(re.search(_MAKES_ZONED, entry.sql))
    return values


def fingerprint(source_rows: SourceRows, rows: str, hierarchy: str | None) -> str:
    """One row that stands for every value that the index uses."""
    types = f"typeof(first(row({commas(source_rows.columns)})))"
    if followers := _zone_followers(source_rows):
        zoned = _is_typed(f"first(row({commas(followers)}))", "TIME ZONE")
        types += f" || CASE WHEN {zoned} THEN current_setting('TimeZone') ELSE '' END"
    edge = _combined([_value_hash("child"), _value_hash("parent")])
    edges = f"coalesce(sum({edge}), 0) || typeof(first((child, parent)))"
    return f"""SELECT {{
    'rows': count(*),
    'hash': coalesce(sum({_row_hash(source_rows)}), 0),
    'types': {types},
    'hierarchy': {f"(SELECT {edges} FROM {hierarchy})" if hierarchy else "''"}
}} AS fingerprint
FROM {rows}"""
