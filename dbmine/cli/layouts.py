"""Decides how a table holds its baskets, from the flags given and otherwise from its columns."""

import re
from dataclasses import dataclass, field, replace

from dbmine.cli.reading import TABLE
from dbmine.database import Database
from dbmine.errors import Error, nearest
from dbmine.sqltext import commas, literal, quote, show_name

# Names for a key and for an item, the likeliest first.
_SUFFIX = "(id|no|nr|num|number|key|code)?"
_KEYS = (f"(basket|order|invoice|transaction|trans|txn|tx|receipt|bill|ticket|cart|session|visit){_SUFFIX}|tid", "id")
_ITEMS = (
    "(item|product|article|goods?)(name|description|title)?s?",
    "description",
    f"(item|product|article|stock){_SUFFIX}|sku|upc|ean",
)


@dataclass(frozen=True)
class Layout:
    kind: str | None = None  # long, ragged, list, wide or flags
    keys: list[str] = field(default_factory=list)
    item: str | None = None
    columns: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    bins: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    list_separator: str = ","


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def find_column(db: Database, name: str) -> str:
    """Letter case, spaces and underscores do not matter."""
    columns = db.sql(f"FROM {TABLE}").columns
    for matches in (
        [c for c in columns if c.lower() == name.lower()],
        [c for c in columns if _folded(c) == _folded(name)],
    ):
        if len(matches) == 1:
            return matches[0]
    raise Error(f"There is no column {name!r}.{nearest(name, columns, close=True)} The columns are: {commas(columns)}.")


def _named_like(patterns: tuple[str, ...], columns: list[str]) -> str | None:
    return next((c for pattern in patterns for c in columns if re.fullmatch(pattern, _folded(c))), None)


def _ask(db: Database, facts: str) -> tuple[int, ...]:
    return db.sql(f"SELECT {facts} FROM {TABLE}").fetchall()[0]


def _guess_kind(db: Database, layout: Layout, free: list[str]) -> Layout:
    types = dict(zip(*(getattr(db.sql(f"FROM {TABLE}"), part) for part in ("columns", "types")), strict=True))
    lists = [column for column in free if types[column].id in ("list", "array")]
    keys = layout.keys or list(filter(None, [_named_like(_KEYS, free)]))
    free = [column for column in free if column not in keys]
    if layout.kind == "list" or (layout.kind in (None, "ragged") and not layout.item and len(lists) == 1):
        item = layout.item or (lists[0] if lists else free[0] if len(free) == 1 else _named_like(_ITEMS, free))
        return replace(layout, kind="list", keys=layout.keys, item=item)
    if not keys and len(free) == 2 and layout.kind in (None, "long") and not layout.columns:
        others = [column for column in free if column != (layout.item or _named_like(_ITEMS, free))]
        rows, distinct = _ask(db, f"count(*), count(DISTINCT {quote(others[0])})")
        if layout.kind or len(others) == 1 or distinct * 100 > rows > 100:
            keys, free = others[:1], [column for column in free if column != others[0]]
    item = layout.item or (free[0] if len(free) == 1 else _named_like(_ITEMS, free))
    rows, baskets = _ask(db, f"count(*), count(DISTINCT ({commas(map(quote, keys)) or 'NULL'}))")
    is_long = layout.item or (not layout.columns and (len(free) == 1 or (keys and baskets < rows)))
    if layout.kind == "long" or (layout.kind is None and is_long):
        return replace(layout, kind="long", keys=keys, item=item)
    columns = layout.columns or free
    if layout.kind is None and not layout.bins and columns:
        marks = "('0', '1', '0.0', '1.0', 'true', 'false')"
        all_marks = " AND ".join(f"coalesce(lower({quote(c)}::VARCHAR) IN {marks}, true)" for c in columns)
        layout = replace(layout, kind="flags" if _ask(db, f"bool_and({all_marks})")[0] else None)
    return replace(layout, kind=layout.kind or "wide", keys=keys, columns=columns)


def settle(db: Database, given: Layout, reserved: list[str]) -> Layout:
    """Fill in what the flags leave open. The `reserved` columns serve PER or CONTEXT."""
    given = replace(
        given,
        keys=[find_column(db, name) for name in given.keys],
        item=given.item and find_column(db, given.item),
        columns=[find_column(db, name) for name in given.columns],
        bins={find_column(db, name): bins for name, bins in given.bins.items()},
    )
    taken = [*(find_column(db, name) for name in given.ignored), *reserved]
    columns = db.sql(f"FROM {TABLE}").columns
    layout = _guess_kind(db, given, [column for column in columns if column not in taken])
    if (layout.kind in ("long", "list") and not layout.item) or (layout.kind == "long" and not layout.keys):
        raise Error(
            "Cannot tell which columns hold the basket and the item. Name them with --basket and --item, or use"
            f" --layout wide to make every value an item. The columns are: {commas(columns)}."
            + " With a single column, the separator is probably wrong: see --separator."
            * (len(columns) == 1)
        )
    if layout.kind in ("wide", "flags") and not layout.columns:
        raise Error("No column is left to give items.")
    if unused := [name for name in layout.bins if layout.kind != "wide" or name not in layout.columns]:
        raise Error(f"--bins {unused[0]} has no effect: that column is not mined as a wide table's. See --layout wide.")
    return layout


def _bins(text: str) -> str:
    if text.lower() == "none" or text.isdigit():
        return text.upper()
    return literal([edge.strip() for edge in text.split(",")])


def _item_value(db: Database, layout: Layout) -> str:
    item = show_name((layout.item or "",))
    item = item if item.lower() in ("item", "items") or item.startswith('"') else quote(item)
    if layout.kind == "long":
        return f"CASE WHEN {item}::VARCHAR NOT IN {literal(layout.missing)} THEN {item} END" if layout.missing else item
    if db.sql(f"SELECT {item} FROM {TABLE}").types[0].id not in ("list", "array"):
        cells = f"string_split({item}::VARCHAR, {literal(layout.list_separator)})"
        item = f"list_transform({cells}, lambda cell: nullif(trim(cell), ''))"
    if layout.missing:
        return f"list_filter({item}, lambda cell: cell::VARCHAR NOT IN {literal(layout.missing)})"
    return item


def shape_text(db: Database, layout: Layout) -> str:
    key = f"BASKET ({commas(map(quote, layout.keys))}) " * bool(layout.keys)
    if layout.kind in ("long", "list"):
        return f"{key}{'ITEM' if layout.kind == 'long' else 'ITEMS'} {_item_value(db, layout)}"
    columns = (quote(c) + (f" BINS {_bins(layout.bins[c])}" if c in layout.bins else "") for c in layout.columns)
    missing = f" MISSING ({commas(map(literal, layout.missing))})" * bool(layout.missing)
    return f"{key}{'COLUMNS' if layout.kind == 'wide' else 'FLAGS'} ({commas(columns)}){missing}"


def describe(layout: Layout) -> str:
    basket = f"a basket per {commas(layout.keys)}" if layout.keys else "a basket per row"
    if layout.kind in ("long", "list"):
        return basket + f", with items from {layout.item}" * (layout.item != "items" or bool(layout.keys))
    return f"{basket}, with {'the flags' if layout.kind == 'flags' else 'the values'} of {len(layout.columns)} columns as items"


def check_baskets(db: Database, layout: Layout, separator: str | None) -> None:
    """Baskets that all have one item give no rule, and nearly always mean that the file was misread."""
    if layout.kind not in ("long", "list"):
        return
    value, keys = _item_value(db, layout), commas(map(quote, layout.keys))
    rows = f"SELECT {f'({keys})' if keys else 'row_number() OVER ()'} AS key, {value} AS item FROM {TABLE}"
    rows = f"SELECT key, unnest(item) AS item FROM ({rows})" if layout.kind == "list" else rows
    for sample in (f"{rows} LIMIT 2000", rows):
        if db.sql(f"SELECT key FROM ({sample}) GROUP BY key HAVING min(item) != max(item) LIMIT 1").fetchall():
            return
    examples = db.sql(f"SELECT item FROM ({rows}) WHERE item IS NOT NULL LIMIT 1").fetchall()
    if not examples:
        raise Error("The file has no items.")
    if layout.kind == "long":
        advice = f"Is {commas(layout.keys)} the right --basket? If each cell lists several items, use --layout list."
    elif layout.item == "items" and separator:
        advice = f"Is {separator!r} the right --separator?"
    else:
        advice = "Is --list-separator right?"
    raise Error(f"Every basket has a single item, such as {examples[0][0]!r}, so there is nothing to mine. {advice}")
