"""Decides how a table holds its baskets, from the flags given and otherwise from its columns."""

from dataclasses import dataclass, field, replace

from dbmine.cli.files.headers import ITEM_NAMES, KEY_NAMES, OWNER_NAMES, folded, named_like
from dbmine.cli.files.reading import TABLE
from dbmine.database import Database
from dbmine.errors import Error, nearest
from dbmine.language.cursor import Cursor
from dbmine.language.shapes import parse_bins
from dbmine.language.syntax import Bins, Expression, Shape, WideColumn
from dbmine.runtime.sqltext import commas, literal, quote
from dbmine.sources.labels import FALSE_TEXTS, TRUE_TEXTS

_LIST_NAMES = ("(item|product|article|good|sku|tag)(s|list)|basket|cart",)
_LIST_SEPARATORS = ",;|"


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


def _repeats(db: Database, keys: list[str]) -> bool:
    """Whether some rows share a key."""
    if not keys:
        return False
    key = commas(map(quote, keys))
    return bool(_ask(db, f"count({quote(keys[0])}) > count(DISTINCT ({key}))")[0])


def _find_list_separator(db: Database, column: str) -> str | None:
    """The mark that the most cells hold. Of two that are level the comma loses, as names hold commas too."""
    counts = _ask(db, commas(f"count_if(contains({quote(column)}::VARCHAR, '{mark}'))" for mark in _LIST_SEPARATORS))
    count, mark = max(zip((count or 0 for count in counts), _LIST_SEPARATORS, strict=True))
    return mark if count else None


def _guess_keys(db: Database, given: Layout, free: list[str]) -> list[str]:
    candidates = [column for column in free if column != given.item and column not in given.columns]
    if key := named_like(KEY_NAMES, [column for column in candidates if not _is_list(db, column)]):
        is_by_row = given.kind == "wide" or given.columns
        return [] if is_by_row and _repeats(db, [key]) else [key]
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
    mark = None if _repeats(db, keys) else _find_list_separator(db, column)
    # A mark in the column's name too means that the file was split at the wrong separator.
    return column if mark and mark not in column else None


def _non_flags(column: str, missing: list[str]) -> str:
    """A test for the values that are no way to write yes or no."""
    text, words = f"{quote(column)}::VARCHAR", literal([*TRUE_TEXTS, *FALSE_TEXTS])
    is_bit = f"coalesce(try_cast({text} AS DOUBLE) IN (0, 1), false)"
    return f"(lower({text}) NOT IN {words} AND NOT {is_bit} AND {text} NOT IN {literal(missing)})"


def _wide_or_flags(db: Database, layout: Layout) -> Layout:
    """Flags if every column holds them, but for a first column that labels the rows."""
    tests = {column: _non_flags(column, layout.missing) for column in layout.columns}
    sample = f"(FROM {TABLE} LIMIT 2000)"
    for rows in (sample, TABLE):  # The sample settles most tables that are not flags.
        shares = db.sql(f"SELECT {commas(f'avg({test}::INT)' for test in tests.values())} FROM {rows}").fetchall()[0]
        odd = {column: share for column, share in zip(tests, shares, strict=True) if share}
        first, *rest = layout.columns
        is_labelled = odd.get(first, 0) > 0.5 and len(rest) > 1 and not layout.keys and not _repeats(db, [first])
        odd = {column: share for column, share in odd.items() if not (is_labelled and column == first)}
        if max(odd.values(), default=0) > 0.1:
            return replace(layout, kind="wide")
    for column in odd:
        ((stray,),) = db.sql(f"SELECT min({quote(column)}::VARCHAR) FROM {TABLE} WHERE {tests[column]}").fetchall()
        raise Error(
            f"The columns look like yes/no flags, but {column} holds {stray!r}. Pass over that value with"
            f" --missing {stray!r}, or use --layout wide to make every value an item."
        )
    return replace(layout, kind="flags", keys=[first], columns=rest) if is_labelled else replace(layout, kind="flags")


def _is_long(db: Database, given: Layout, keys: list[str], free: list[str]) -> bool:
    if given.item or given.columns:
        return bool(given.item)
    if len(free) == 1 or _repeats(db, keys):
        return True
    # Purchases by customer are long too, but only the user knows whether a basket is a customer or a day's visit.
    owner = named_like(OWNER_NAMES, free)
    return bool(not keys and owner and named_like(ITEM_NAMES, free) and _repeats(db, [owner]))


def _guess(db: Database, given: Layout, free: list[str]) -> Layout:
    keys = given.keys or _guess_keys(db, given, free)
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
    layout = replace(given, kind=given.kind or "wide", keys=keys, columns=given.columns or free)
    return layout if given.kind or given.bins or not layout.columns else _wide_or_flags(db, layout)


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
    layout = _guess(db, given, [column for column in columns if column not in taken])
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


def _item_value(db: Database, layout: Layout) -> str:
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
        return Shape("ITEM" if layout.kind == "long" else "ITEMS", keys, _item_value(db, layout), customer=customer)
    columns = tuple(WideColumn(Expression.of_column(name), _bins(layout.bins.get(name))) for name in layout.columns)
    kind = "COLUMNS" if layout.kind == "wide" else "FLAGS"
    return Shape(kind, keys, columns=columns, missing=tuple(layout.missing), customer=customer)


def describe(layout: Layout) -> str:
    basket = f"a basket per {commas(layout.keys)}" if layout.keys else "a basket per row"
    if layout.kind in ("long", "list"):
        return basket + f", with items from {layout.item}" * (layout.item != "items" or bool(layout.keys))
    contents = "flags" if layout.kind == "flags" else "values"
    return f"{basket}, with the {contents} of {len(layout.columns)} columns as items"


def _check_columns(db: Database, layout: Layout) -> None:
    """Rows that share no key need two values, or two raised flags, to make a rule."""
    if _repeats(db, layout.keys):
        return
    texts = [f"{quote(column)}::VARCHAR" for column in layout.columns]
    if layout.kind == "flags":
        held = [f"lower({text}) IN {literal(list(TRUE_TEXTS))} OR try_cast({text} AS DOUBLE) != 0" for text in texts]
    else:
        held = [f"{text} IS NOT NULL" for text in texts]
    if not db.sql(f"SELECT 1 FROM {TABLE} WHERE list_sum([{commas(held)}]::INT[]) > 1 LIMIT 1").fetchall():
        raise Error(
            "Every basket has a single item at most, so there is nothing to mine. If several rows make a basket, name"
            " their key with --basket; otherwise check --columns and --separator."
        )


def _check_items(db: Database, layout: Layout, separator: str | None) -> None:
    value, keys = _item_value(db, layout), commas(map(quote, layout.keys))
    rows = f"SELECT {f'({keys})' if keys else 'row_number() OVER ()'} AS key, {value} AS item FROM {TABLE}"
    rows = f"SELECT key, unnest(item) AS item FROM ({rows})" if layout.kind == "list" else rows
    for sample in (f"{rows} LIMIT 2000", rows):
        if db.sql(f"SELECT key FROM ({sample}) GROUP BY key HAVING min(item) != max(item) LIMIT 1").fetchall():
            return
    examples = db.sql(f"SELECT item FROM ({rows}) WHERE item IS NOT NULL LIMIT 1").fetchall()
    if not examples:
        raise Error(f"There are no items in {layout.item}. Is it the right --item?")
    if layout.kind == "long":
        advice = (
            f"Is {commas(layout.keys)} the right --basket? If each cell lists several items, give --list-separator;"
            " if each row is a basket, use --layout wide."
        )
    elif layout.item == "items" and separator:
        advice = f"Is {separator!r} the right --separator?"
    else:
        advice = "Is --list-separator right?"
    raise Error(f"Every basket has a single item, such as {examples[0][0]!r}, so there is nothing to mine. {advice}")


def check_baskets(db: Database, layout: Layout, separator: str | None) -> None:
    """Baskets that all have one item give no rule, and nearly always mean that the file was misread."""
    if layout.kind in ("long", "list"):
        _check_items(db, layout, separator)
    else:
        _check_columns(db, layout)
