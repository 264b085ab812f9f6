"""Says how a file was read, and refuses a reading that leaves nothing to mine."""

from dbmine.cli.files.layouts import Layout, item_value, repeats
from dbmine.cli.files.onehot import RAISED
from dbmine.cli.files.reading import TABLE
from dbmine.database import Database
from dbmine.errors import Error, Unclear
from dbmine.runtime.sqltext import commas, literal, quote

SAMPLE_ITEMS = 8


def describe(layout: Layout) -> str:
    basket = f"a basket per {commas(layout.keys)}" if layout.keys else "a basket per row"
    if layout.kind in ("long", "list"):
        basket += f", with items from {layout.item}" * (layout.item != "items" or bool(layout.keys))
    else:
        basket += (
            f", with the {'flags' if layout.kind == 'flags' else 'values'} of {len(layout.columns)} columns as items"
        )
    return basket + f", and {layout.customer} as the customer" * bool(layout.customer)


def _entries(db: Database, layout: Layout) -> str:
    """A query for each basket's key and items, before any binning."""
    if layout.kind == "flags":
        items = f"list_where({literal(layout.columns)}, {RAISED})"
    elif layout.kind == "wide":
        values = (f"{literal(name + '=')} || {quote(name)}::VARCHAR" for name in layout.columns)
        items = f"[{commas(values)}]"
    else:
        items = item_value(db, layout)
    key = f"({commas(map(quote, layout.keys))})" if layout.keys else "row_number() OVER ()"
    rows = f"SELECT {key} AS key, {items} AS item FROM {TABLE}"
    rows = rows if layout.kind == "long" else f"SELECT key, unnest(item) AS item FROM ({rows})"
    return f"FROM ({rows}) WHERE key IS NOT NULL AND item IS NOT NULL"


def sample_basket(db: Database, layout: Layout, separator: str | None) -> str:
    """Baskets that all have one item give no rule, and nearly always mean that the file was misread."""
    entries = _entries(db, layout)
    for rows in (f"{entries} LIMIT {500_000 if layout.kind == 'long' else 5000}", entries):
        several = f"SELECT list(DISTINCT item::VARCHAR) FROM ({rows}) GROUP BY key HAVING min(item) != max(item)"
        for (items,) in db.sql(f"{several} ORDER BY key LIMIT 1").fetchall():
            return commas([*sorted(items)[:SAMPLE_ITEMS], *["..."] * (len(items) > SAMPLE_ITEMS)])
    examples = [str(item) for (item,) in db.sql(f"SELECT item FROM ({entries}) LIMIT 200").fetchall()]
    if not examples:
        raise Error(f"There are no baskets in {describe(layout)}. Are --basket and --item right?")
    problem = f"Every basket has a single item, such as {examples[0]!r}, so there is nothing to mine."
    is_ragged = layout.item == "items" and separator
    if layout.kind in ("long", "list") and not repeats(db, layout.keys):
        flag = "--separator" if is_ragged else "--list-separator"
        marks = (mark for mark in " ,;|\t:+/" if sum(mark in item for item in examples) * 4 > len(examples))
        readings = {f"items are parted by {mark!r}": [flag, mark] for mark in marks if mark != separator}
        if readings and layout.kind == "list":
            raise Unclear(problem, readings)
    if layout.keys and db.sql(f"FROM {TABLE} WHERE {quote(layout.keys[0])} IS NULL LIMIT 1").fetchall():
        problem += f" Rows with a blank {layout.keys[0]} were skipped; if that means the same as above, fill it down."
    if layout.kind == "long":
        advice = (
            f"Is {commas(layout.keys)} the right --basket? If each cell lists several items, give --list-separator;"
            " if each row is a basket, use --layout wide."
        )
    elif layout.kind == "list":
        advice = f"Is {separator!r} the right --separator?" if is_ragged else "Is --list-separator right?"
    else:
        advice = (
            "If several rows make a basket, name their key with --basket; otherwise check --columns and --separator."
        )
    raise Error(f"{problem} {advice}")
