"""Hashes that change when a source's values do. Summed over rows, they ignore order and add up by parts."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

from dbmine.runtime.sqltext import commas, quote
from dbmine.sources.rows import SourceRows

# DuckDB's hash tells all values of these types apart. It confuses some of most others: -1 and 0 as HUGEINT, UUIDs
# with their halves swapped, [] and NULL, a month and 30 days.
_SAFE = (
    r"BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT)|FLOAT|DOUBLE|DECIMAL\((\d|1[0-8]),\d+\)"
    r"|DATE|TIME|TIMESTAMP(_S|_MS|_NS| WITH TIME ZONE)?"
)
_TEXT = "VARCHAR|BLOB|JSON"
_DEFAULT_COLLATION = "current_setting('default_collation')"
# The settings that an aggregate may follow, with their defaults, by a sign in its SQL that it does.
_SETTINGS = {
    r"/|%|divide|mod|ln|log|sqrt": {"integer_division": "false", "ieee_floating_point_ops": "true"},
    "(?i)order|sort|grade": {"default_order": "ASCENDING", "default_null_order": "NULLS_LAST"},
}
_BARE_CALL = r'\w+\([\w\s".,*]*\)'
_MAKES_ZONED = r"(?i)time(stamp)?tz|time\s*zone|to_timestamp|strptime"

# Of the keys and of `item`, where known. A fingerprint holds the types too, so it still shows when they change.
Types = Mapping[str, str]


class Totals(NamedTuple):
    """Some rows, and the sum of their hashes."""

    rows: int = 0
    hash: int = 0

    @classmethod
    def of(cls, parts: Iterable[Any]) -> Self:
        return cls(*map(sum, zip((0, 0), *((part.rows, part.hash) for part in parts), strict=True)))


def _is_typed(value: str, pattern: str) -> str:
    return f"regexp_full_match(typeof({value}), '{pattern}')"


def _text_hash(value: str) -> str:
    """Edits to the 8th and 16th bytes can cancel in DuckDB's hash. They cannot once the bytes are shifted too."""
    text = f"{value}::VARCHAR COLLATE C"  # Under another collation, DuckDB would not see an edit to the letter case.
    return f"CASE WHEN strlen({text}) > 12 THEN hash({text}, concat('    ', {text})) ELSE hash({text}) END"


def _bytes_hash(value: str) -> str:
    """A sort key lays out a value's structure and types, and is shifted as text is."""
    key = f"{value}, 'ASC NULLS LAST'"
    return f"hash(create_sort_key({key}), create_sort_key(0::SMALLINT, 'ASC NULLS LAST', {key}))"


def _canonical_hash(value: str) -> str:
    """Text loses the type inside a VARIANT or UNION, and a sort key the difference between a month and 30 days."""
    return f"hash({_text_hash(value)}, {_bytes_hash(value)})"


def _value_hash(value: str, kind: str | None = None) -> str:
    """If the type is known, only its own branch is written, which DuckDB plans sooner."""
    branches = {_SAFE: f"hash({value})", _TEXT: _text_hash(value), "UUID": _bytes_hash(value)}
    for pattern, sql in branches.items():
        if kind and re.fullmatch(pattern, kind):
            return sql
    cases = " ".join(f"WHEN {_is_typed(value, pattern)} THEN {sql}" for pattern, sql in branches.items())
    return f"CASE {cases} ELSE {_canonical_hash(value)} END"


def _cells_hash(cells: str) -> str:
    """A wide row at once, by the least that its fields' types need."""

    def has_only(kinds: str) -> str:
        return _is_typed(cells, rf"""STRUCT\(((("[^"]*")+|[^" ]+) ({kinds})(, )?)*\)""")

    return f"""CASE
        WHEN {has_only(_SAFE)} THEN hash({cells})
        WHEN {has_only(f"{_SAFE}|{_TEXT}|UUID")} THEN {_bytes_hash(cells)}
        ELSE {_canonical_hash(cells)}
    END"""


def _combined(hashes: list[str]) -> str:
    """The 1 is there because DuckDB hashes 0 to 0, which a sum would not notice."""
    return f"hash(hash(1, {commas(hashes)}))"


def _row_hash(source_rows: SourceRows, known: Types) -> str:
    hashes = {name: _value_hash(name, known.get(name)) for name in source_rows.columns}
    if source_rows.shape.kind == "ITEM":
        hashes["dbmine_value"] = _value_hash("dbmine_value", known.get("item"))
    if source_rows.shape.wide:
        hashes["dbmine_value"] = _cells_hash("dbmine_value")
    if source_rows.inputs:
        hashes["dbmine_inputs"] = commas(_value_hash(f"dbmine_inputs.{quote(name)}") for name in source_rows.inputs)
    if source_rows.shape.kind == "ITEMS":  # The order of a list does not matter, and varies when a query gathers it.
        hashes["dbmine_value"] = (
            f"list_sum(list_transform(dbmine_value, lambda item: {_combined([_value_hash('item')])}))"
        )
    return _combined(list(hashes.values()))


def placed_hash(source_rows: SourceRows, known: Types) -> str:
    """A row's hash, tied to its basket. Segments are compared by this, so a keyless row must keep its number."""
    hashed = _row_hash(source_rows, known)
    return hashed if source_rows.shape.keys else _combined(["dbmine_key_0", hashed])


def _zone_followers(source_rows: SourceRows) -> list[str]:
    """Values that are hashed before a label or an aggregate is made of them. If zoned, they follow the session."""
    values = ["dbmine_value"] * source_rows.shape.wide
    for entry, aggregate in source_rows.kept:
        if aggregate and not re.fullmatch(_BARE_CALL, entry.sql):
            values += [f"dbmine_inputs.{quote(name)}" for name in source_rows.columns_of(entry)]
            values += ["NULL::TIMESTAMPTZ"] * bool(re.search(_MAKES_ZONED, entry.sql))
    return values


def _unless_default(setting: str, default: str) -> str:
    value = f"current_setting('{setting}')::VARCHAR"
    return f"CASE WHEN {value} != '{default}' THEN ' {setting}=' || {value} ELSE '' END"


def _types(row: str) -> str:
    """The types of a row's fields, and a hash of their collations if they have any, which typeof leaves out."""
    marker = "NULL::ENUM('dbmine')"
    uncollated = f"replace_type(replace_type(first({row}), NULL::VARCHAR, {marker}), {marker}, NULL::VARCHAR)"
    whole = f"get_type(first({row}))"
    return f"typeof(first({row})) || CASE WHEN {whole} != get_type({uncollated}) THEN ' ' || hash({whole}) ELSE '' END"


def _settings(source_rows: SourceRows) -> list[str]:
    """Text for each setting that the index's contents follow, though the hashed values do not."""
    parts = []
    if followers := _zone_followers(source_rows):
        zoned = f"regexp_matches(typeof(first(row({commas(followers)}))), 'TIME ZONE|TIMESTAMPTZ')"
        zone = f"current_setting('TimeZone') || {_unless_default('Calendar', 'gregorian')}"
        parts.append(f"CASE WHEN {zoned} THEN {zone} ELSE '' END")
    aggregates = commas(entry.sql for entry, aggregate in source_rows.kept if aggregate)
    for sign, defaults in _SETTINGS.items():
        parts += [_unless_default(*setting) for setting in defaults.items() if re.search(sign, aggregates)]
    if source_rows.inputs:
        compares_text = "contains(typeof(first(dbmine_inputs)), 'VARCHAR')"
        parts.append(f"CASE WHEN {compares_text} THEN {_DEFAULT_COLLATION} ELSE '' END")
    return parts


def _merging_collation(source_rows: SourceRows, rows: str, known: Types) -> str:
    """A default collation matters only where it makes two keys or two items one. With none, this scan is dropped."""
    cells = {"ITEM": "dbmine_value", "ITEMS": "unnest(dbmine_value)"}.get(source_rows.shape.kind)
    cells = cells or "unnest(map_values(dbmine_value::MAP(VARCHAR, VARCHAR)))"
    keys = [key for key in source_rows.keys if key in source_rows.columns]
    texts = [name for name in (*keys, "item") if known.get(name, "VARCHAR") == "VARCHAR"]
    merges = " OR ".join(f"count(DISTINCT {name}::VARCHAR) < count(DISTINCT encode({name}::VARCHAR))" for name in texts)
    collated = f"SELECT {commas([*keys, cells])} AS item FROM {rows} WHERE {_DEFAULT_COLLATION} != ''"
    return f"(SELECT CASE WHEN {merges} THEN {_DEFAULT_COLLATION} ELSE '' END FROM ({collated}))" if texts else "''"


def fingerprint(source_rows: SourceRows, rows: str, hierarchy: str | None, known: Types, hashed: bool = True) -> str:
    """One row that stands for every value that the index uses. Unless `hashed`, the rows are not counted or summed."""
    parts = [_types(f"row({commas(source_rows.columns)})"), *_settings(source_rows)]
    types = " || ".join([*parts, _merging_collation(source_rows, rows, known)])
    edge = _combined([_value_hash("child"), _value_hash("parent")])
    edges = f"coalesce(sum({edge}), 0) || {_types('row(child, parent)')}"
    return f"""SELECT {{
    'rows': count(*),
    'hash': coalesce(sum({_row_hash(source_rows, known) if hashed else 0}), 0),
    'types': {types},
    'hierarchy': {f"(SELECT {edges} FROM {hierarchy})" if hierarchy else "''"}
}} AS fingerprint
FROM {rows if hashed else f"(FROM {rows} LIMIT 0)"}"""
