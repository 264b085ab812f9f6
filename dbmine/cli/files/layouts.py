"""Decides how a table holds its baskets, from the flags given and otherwise from its columns."""

import re
from dataclasses import dataclass, field, replace
from itertools import groupby, product

from dbmine.cli.files.headers import CUSTOMER_NAMES, ITEM_NAMES, KEY_NAMES, OWNER_NAMES, folded, named_like
from dbmine.cli.files.onehot import AS_VALUES, RAISED, add_raised, holds_flags, profiles
from dbmine.cli.files.reading import TABLE
from dbmine.database import Database
from dbmine.errors import Error, Unclear, nearest
from dbmine.language.cursor import Cursor
from dbmine.language.shapes import parse_bins
from dbmine.language.syntax import Bins, Expression, Shape, WideColumn
from dbmine.runtime.sqltext import commas, literal, quote
from dbmine.sources.textfiles import counts_up

_LIST_NAMES = ("(item|product|article|good|sku|tag)(s|list)|basket|cart",)
_LIST_SEPARATORS = ",;|"
FILLED = 0.9
FEW_COLUMNS = 4

Cells = tuple[str | None, ...]


@dataclass(frozen=True)
class Layout:
    kind: str | None = None  # long, ragged, list, wide or flags
    keys: list[str] = field(default_factory=list)
    item: str | None = None
    customer: str | None = None
    columns: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    bins: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    list_separator: str | None = None


def find_column(db: Database, name: str) -> str:
    """Letter case, spaces and underscores do not matter."""
    columns = db.sql(f"FROM {TABLE}").columns
    for matches in (
        [c for c in columns if c.lower() == name.lower()],
        [c for c in columns if folded(c) == folded(name)],
    ):
        if len(matches) == 1:
            return matches[0]
    raise Error(f"There is no column {name!r}.{nearest(name, columns, close=True)} The columns are: {commas(columns)}.")


def _ask(db: Database, facts: str) -> tuple[int, ...]:
    return db.sql(f"SELECT {facts} FROM {TABLE}").fetchall()[0]


def _is_list(db: Database, column: str) -> bool:
    return db.sql(f"SELECT {quote(column)} FROM {TABLE}").types[0].id in ("list", "array")


def repeats(db: Database, keys: list[str]) -> bool:
    """Whether some rows share a key."""
    if not keys:
        return False
    key = commas(map(quote, keys))
    return bool(_ask(db, f"count({quote(keys[0])}) > count(DISTINCT ({key}))")[0])


def _is_filled(db: Database, column: str) -> bool:
    return (_ask(db, f"count({quote(column)}) / count(*)")[0] or 0) >= FILLED


def _numbers_rows(db: Database, column: str) -> bool:
    cells = [cell for (cell,) in db.sql(f"SELECT {quote(column)}::VARCHAR FROM {TABLE} LIMIT 2000").fetchall()]
    return counts_up(cells) and len(cells) > 5 and not repeats(db, [column])


def _share(cells: Cells, pattern: str) -> float:
    return sum(bool(re.search(pattern, cell or "")) for cell in cells) / len(cells)


def _may_be_key(cells: Cells) -> bool:
    """It is filled in, repeats, has many values, and is no measurement."""
    has_many = max(len(cells) / 60, 5) < len(set(cells)) < FILLED * len(cells)
    return has_many and _share(cells, ".") >= FILLED and not _share(cells, r"^-?\d*[.,]\d+$")


def _is_in_runs(cells: Cells) -> bool:
    return sum(1 for _ in groupby(cells)) * FILLED <= len(set(cells))


def _likely_lines(db: Database, free: list[str], item: str | None) -> list[tuple[str, str]]:
    """The (key, item) columns that would make the rows order lines, judged by the first rows' values alone."""
    rows = db.sql(f"SELECT {commas(f'{quote(column)}::VARCHAR' for column in free)} FROM {TABLE} LIMIT 5000").fetchall()
    values: dict[str, Cells] = dict(zip(free, zip(*rows, strict=True), strict=False))
    keys = [name for name, cells in values.items() if name != item and _may_be_key(cells)]
    # Among many columns, some would pass for a key by chance unless its rows also stood together.
    keys = [name for name in keys if _is_in_runs(values[name])] or keys * (len(free) <= FEW_COLUMNS)
    # Keys that group the rows alike, such as a number and a time, count once.
    groupings = {
        tuple(map({cell: n for n, cell in enumerate(values[key])}.get, values[key])): key for key in keys[::-1]
    }
    items = [name for name, cells in values.items() if name == item or (not item and _share(cells, r"[^\W\d_]") > 0.5)]
    return [
        (key, name)
        for key, name in product(list(groupings.values())[::-1], items)
        if name != key and len(set(zip(values[key], values[name], strict=True))) > FILLED * len(rows)
    ]


def _guess_lines(db: Database, given: Layout, free: list[str]) -> Layout | None:
    """For a table in which no column is named as a key is."""
    item = given.item or named_like(ITEM_NAMES, free)
    lines = _likely_lines(db, free, item)
    # Only the user knows whether a basket is a customer or a day's visit.
    if len(lines) == 1 and not named_like(OWNER_NAMES, [lines[0][0]]) and (item or len(free) <= FEW_COLUMNS):
        return replace(given, kind="long", keys=[lines[0][0]], item=lines[0][1])
    if lines:
        readings = {f"a basket is a {key}, of {name}": ["--basket", key, "--item", name] for key, name in lines[:6]}
        raise Unclear("Several rows may make one basket.", readings | AS_VALUES)
    if item and (key := named_like(KEY_NAMES, free)) and _ask(db, f"count({quote(key)})")[0]:
        raise Error(
            f"{key} is blank in many rows. If a blank means the same as above, fill it down first. Otherwise name the"
            " key with --basket, or use --layout wide."
        )
    return None


def _find_list_separator(db: Database, column: str) -> str | None:
    """The mark that the most cells hold. Of two that are level the comma loses, as names hold commas too."""
    counts = _ask(db, commas(f"count_if(contains({quote(column)}::VARCHAR, '{mark}'))" for mark in _LIST_SEPARATORS))
    count, mark = max(zip((count or 0 for count in counts), _LIST_SEPARATORS, strict=True))
    return mark if count else None


def _guess_keys(db: Database, given: Layout, free: list[str]) -> list[str]:
    candidates = [column for column in free if column != given.item and column not in given.columns]
    candidates = [column for column in candidates if named_like(KEY_NAMES, [column]) and _is_filled(db, column)]
    if key := named_like(KEY_NAMES, [column for column in candidates if not _is_list(db, column)]):
        is_by_row = given.kind == "wide" or given.columns
        return [] if is_by_row and repeats(db, [key]) else [key]
    if len(free) != 2 or given.kind not in (None, "long") or given.columns:
        return []
    key, *unnamed = (column for column in free if column != (given.item or named_like(ITEM_NAMES, free)))
    rows, keys, pairs = _ask(
        db, f"count(*), count(DISTINCT {quote(key)}), count(DISTINCT ({commas(map(quote, free))}))"
    )
    # Two attributes have few values and repeat their pairs, which a key and an item do not.
    is_key = keys * 100 > rows > 100 or pairs * 10 > rows * 9
    return [key] if given.kind or not unnamed or is_key else []


def _guess_list_column(db: Database, given: Layout, keys: list[str], free: list[str]) -> str | None:
    """The column, if any, whose cells each list a whole basket."""
    lists = [column for column in ([given.item] if given.item else free) if _is_list(db, column)]
    if lists:
        return lists[0] if len(lists) == 1 else named_like(ITEM_NAMES, lists)
    column = given.item or (free[0] if len(free) == 1 else named_like(_LIST_NAMES, free))
    if not column or given.list_separator:
        return column
    mark = None if repeats(db, keys) else _find_list_separator(db, column)
    # A mark in the column's name too means that the file was split at the wrong separator.
    return column if mark and mark not in column else None


def _wide_or_flags(db: Database, layout: Layout, is_chosen: bool, rows: str) -> Layout:
    """Flags if every column holds them, but for a first that labels the rows, and any that spell the flags out."""
    found, keys = profiles(db, layout.columns, layout.missing, rows), layout.keys
    first, *rest = layout.columns
    is_label = len(found[first].words) + found[first].quantities > 2 and found[first].share > FILLED
    if is_label and len(rest) > 1 and not keys and not repeats(db, [first]):
        keys, found = [first], {column: found[column] for column in rest}
    flags = {name for name, profile in found.items() if not profile.words}
    found = {name: profile for name, profile in found.items() if name in flags or not flags.issuperset(profile.words)}
    is_flags = holds_flags(found, is_chosen)
    return replace(layout, kind="flags", keys=keys, columns=list(found)) if is_flags else replace(layout, kind="wide")


def plain_customer(db: Database, layout: Layout, free: list[str]) -> str | None:
    """A column that is plainly named, and the same throughout each basket."""
    column = named_like(CUSTOMER_NAMES, [name for name in free if name not in (*layout.keys, layout.item)])
    if not column or layout.kind not in ("long", "list"):
        return None
    keys = commas(map(quote, layout.keys))
    varying = f"SELECT 1 FROM {TABLE} GROUP BY {keys} HAVING min(hash({quote(column)})) != max(hash({quote(column)}))"
    return None if keys and db.sql(f"{varying} LIMIT 1").fetchall() else column


def _is_long(db: Database, given: Layout, keys: list[str], free: list[str]) -> bool:
    if given.item or given.columns:
        return bool(given.item)
    if len(free) == 1 or repeats(db, keys):
        return True
    # Purchases by customer are long too, but only the user knows whether a basket is a customer or a day's visit.
    owner = named_like(OWNER_NAMES, free)
    return bool(not keys and owner and named_like(ITEM_NAMES, free) and repeats(db, [owner]))


def _guess(db: Database, given: Layout, free: list[str]) -> Layout:
    keys = given.keys or _guess_keys(db, given, free)
    may_be_long = not keys and len(free) > 2 and given.kind in (None, "long") and not (given.columns or given.bins)
    if may_be_long and (lines := _guess_lines(db, given, free)):
        return lines
    free = [column for column in free if column not in keys]
    item = given.item or (free[0] if len(free) == 1 else named_like(ITEM_NAMES, free))
    may_be_list = given.kind in (None, "list", "ragged") and not given.columns
    listing = _guess_list_column(db, given, keys, free) if may_be_list else None
    if listing or given.kind in ("list", "ragged"):
        item = listing or item
        separator = given.list_separator or (item and not _is_list(db, item) and _find_list_separator(db, item)) or ","
        return replace(given, kind="list", item=item, list_separator=separator)
    if given.kind == "long" or (given.kind is None and _is_long(db, given, keys, free)):
        return replace(given, kind="long", keys=keys, item=item)
    if not (keys or given.columns) and len(free) > 2 and free[0] not in given.bins and _numbers_rows(db, free[0]):
        keys, free = free[:1], free[1:]
    layout = replace(given, kind=given.kind or "wide", keys=keys, columns=given.columns or free)
    if given.kind == "wide" or (given.bins and not given.kind) or not layout.columns:
        return layout
    for rows in (f"(FROM {TABLE} LIMIT 2000)", TABLE):  # The sample settles most tables that are not flags.
        if (found := _wide_or_flags(db, layout, given.kind == "flags", rows)).kind == "wide":
            break
    return found


def settle(db: Database, given: Layout, reserved: list[str]) -> Layout:
    """Fill in what the flags leave open. The `reserved` columns serve PER or CONTEXT."""
    given = replace(
        given,
        keys=[find_column(db, name) for name in given.keys],
        item=given.item and find_column(db, given.item),
        customer=given.customer and find_column(db, given.customer),
        columns=[find_column(db, name) for name in given.columns],
        bins={find_column(db, name): bins for name, bins in given.bins.items()},
    )
    taken = [*(find_column(db, name) for name in given.ignored), *reserved, given.customer]
    columns = db.sql(f"FROM {TABLE}").columns
    free = [column for column in columns if column not in taken]
    layout = _guess(db, given, free)
    if layout.kind == "long" and layout.keys and not layout.item:
        others = [column for column in free if column not in layout.keys][:8]
        readings = {f"the items are in {name}": ["--basket", commas(layout.keys), "--item", name] for name in others}
        raise Unclear(f"Several rows share each {commas(layout.keys)}.", readings | AS_VALUES)
    layout = replace(layout, customer=layout.customer or plain_customer(db, layout, free))
    if (
        len(columns) == 1
        and layout.kind == "long"
        and _ask(db, f"count_if(contains({quote(columns[0])}::VARCHAR, ' '))")[0]
    ):
        raise Unclear("Every line has a single item.", {"items are parted by spaces": ["--separator", " "]})
    if (layout.kind in ("long", "list") and not layout.item) or (layout.kind == "long" and not layout.keys):
        hint = " With a single column, every basket has a single item: is --separator right?" * (len(columns) == 1)
        raise Error(
            "Cannot tell which columns hold the basket and the item. Name them with --basket and --item, or use"
            f" --layout wide to make every value an item. The columns are: {commas(columns)}.{hint}"
        )
    if layout.kind in ("wide", "flags") and not layout.columns:
        raise Error("No column is left to give items.")
    if unused := [name for name in layout.bins if layout.kind != "wide" or name not in layout.columns]:
        raise Error(f"--bins {unused[0]} has no effect: that column is not mined as a wide table's. See --layout wide.")
    if layout.kind == "flags":
        add_raised(db, layout.columns, layout.missing)
    return layout


def _bins(text: str | None) -> Bins:
    if text is None:
        return None
    return parse_bins(
        Cursor(
            text if text.lower() == "none" or text.isdigit() else literal([edge.strip() for edge in text.split(",")])
        )
    )


def _split_cell(cell: str, separator: str) -> str:
    """pandas and DuckDB save a list as ['a', 'b'], which DuckDB's cast reads back."""
    saved_list = f"CASE WHEN {cell} LIKE '[%]' THEN try_cast({cell} AS VARCHAR[]) END"
    parts = f"coalesce({saved_list}, string_split({cell}, {literal(separator)}))"
    return f"list_transform({parts}, lambda part: nullif(trim(part), ''))"


def item_value(db: Database, layout: Layout) -> str:
    item = quote(layout.item or "")
    if layout.kind == "long":
        return f"CASE WHEN {item}::VARCHAR NOT IN {literal(layout.missing)} THEN {item} END" if layout.missing else item
    if not _is_list(db, layout.item or ""):
        item = _split_cell(f"{item}::VARCHAR", layout.list_separator or ",")
    if layout.missing:
        return f"list_filter({item}, lambda cell: cell::VARCHAR NOT IN {literal(layout.missing)})"
    return item


def shape(db: Database, layout: Layout) -> Shape:
    keys = tuple(map(Expression.of_column, layout.keys))
    customer = Expression.of_column(layout.customer) if layout.customer else None
    if layout.kind in ("long", "list"):
        return Shape("ITEM" if layout.kind == "long" else "ITEMS", keys, item_value(db, layout), customer=customer)
    if layout.kind == "flags":
        flags = tuple(WideColumn(Expression(f"{RAISED}[{n}]", alias=name)) for n, name in enumerate(layout.columns, 1))
        return Shape("FLAGS", keys, columns=flags, customer=customer)
    columns = tuple(WideColumn(Expression.of_column(name), _bins(layout.bins.get(name))) for name in layout.columns)
    return Shape("COLUMNS", keys, columns=columns, missing=tuple(layout.missing), customer=customer)
