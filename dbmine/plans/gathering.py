"""The SQL that gathers what a UDF needs, from a stored index or straight from a source."""

from dataclasses import dataclass

from dbmine.index import definition, layout
from dbmine.index.items import Itemising, hierarchy_rows
from dbmine.index.layout import Index
from dbmine.index.rows import Reading
from dbmine.sqltext import Name, literal, quote, template


@dataclass(frozen=True)
class Gathering:
    """FROM items. `holders` has the baskets of the items in a step named dbmine_wanted, which the caller supplies."""

    steps: dict[str, str]
    state: str
    items: str
    holders: str
    baskets: str
    size: str


def from_index(name: Name, snapshot: bool, uses_baskets: bool) -> Gathering:
    index = Index(name)
    intact, seals = definition.intact(index, definition.SEALED if uses_baskets else ("items", "bitmaps"))
    state = template(
        "steps/state",
        name=literal(list(name)),
        definition=index["index"],
        checks=seals if snapshot else f"{seals}, {index['check']} AS now",
        hash_probe=layout.HASH_PROBE,
        intact=intact,
        fresh="true" if snapshot else "stored.fingerprint = now.fingerprint",
    )
    return Gathering(
        # Bound first, so that a missing index is reported under its plainest name.
        steps={"dbmine_size": f"SELECT first(baskets) AS baskets FROM {index['index']}"},
        state=state,
        items=index["items"],
        holders=template("steps/bitmaps", bitmaps=index["bitmaps"]),
        baskets=index["baskets"],
        size="dbmine_size",
    )


def from_source(name: Name, reading: Reading, condition: str | None) -> Gathering:
    hierarchy = reading.shape.hierarchy
    itemising = Itemising(reading, "dbmine_hierarchy" if hierarchy else None)
    cells = itemising.cells("dbmine_rows")
    steps = {"dbmine_rows": "FROM " + reading.keyed(f"({reading.rows(quote(*name), condition)})")}
    if hierarchy:
        steps["dbmine_hierarchy"] = hierarchy_rows(hierarchy)
    if reading.shape.wide:
        steps["dbmine_cells"], cells = cells, "FROM dbmine_cells"
    steps["dbmine_baskets"] = reading.baskets("dbmine_rows")
    steps |= itemising.dictionary("dbmine_rows", f"({cells})")
    steps["dbmine_items"] = itemising.items(itemising.cell_counts)
    entries = itemising.entries(f"({cells})", "dbmine_baskets", "dbmine_wanted")
    steps["dbmine_size"] = "SELECT count(*) AS baskets FROM dbmine_baskets"
    state = f"""{{
        'name': {literal(list(name))}, 'baskets': baskets, 'items': items,
        'problem': coalesce({reading.variation("dbmine_baskets")}, {itemising.cycle})
    }}"""
    return Gathering(
        steps,
        state=f"(SELECT {state} AS state FROM dbmine_size, (SELECT count(*) AS items FROM dbmine_items))",
        items="dbmine_items",
        holders=f"(SELECT {{'id': list(id), 'position': list(position)}} AS holders FROM ({entries}))",
        baskets=f"({reading.named_baskets('dbmine_baskets')})",
        size="dbmine_size",
    )
