"""The SQL that gathers what a UDF needs, from a stored index or straight from a source."""

from dataclasses import dataclass

from dbmine.index import definition, layout
from dbmine.index.items import Itemising, hierarchy_rows
from dbmine.index.layout import Index
from dbmine.index.rows import Reading
from dbmine.sqltext import Name, literal, quote, show_name, template


@dataclass(frozen=True)
class Gathering:
    """`holders` gives the baskets of the items in a step named dbmine_wanted, which the caller supplies."""

    steps: dict[str, str]
    state: str
    items: str
    holders: str
    baskets: str
    basket_count: str


def from_index(name: Name, snapshot: bool, uses_baskets: bool) -> Gathering:
    index = Index(name)
    state = template(
        "steps/state",
        name=literal(list(name)),
        definition=index["index"],
        hash_probe=layout.HASH_PROBE,
        intact=definition.intact(index, definition.SEALED if uses_baskets else ("items", "bitmaps")),
        fresh="true" if snapshot else f"fingerprint = (FROM {index['check']})",
    )
    return Gathering(
        # Bound first, so that a missing index is reported under its plainest name.
        steps={"dbmine_size": f"SELECT any_value(baskets) AS baskets FROM {index['index']}"},
        state=state,
        items=index["items"],
        holders=template("steps/bitmaps", bitmaps=index["bitmaps"], limit=layout.MAX_GATHERED_BYTES),
        baskets=index["baskets"],
        basket_count="(FROM dbmine_size)",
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
    steps["dbmine_baskets"] = reading.baskets("dbmine_rows", "(row_number() OVER () - 1)::INTEGER")
    steps |= itemising.dictionary("dbmine_rows", f"({cells})")
    steps["dbmine_items"] = itemising.items(itemising.cell_counts)
    entries = itemising.entries(f"({cells})", "dbmine_baskets", "dbmine_wanted")
    basket_count = "(SELECT count(*) FROM dbmine_baskets)"
    return Gathering(
        steps,
        state=f"""{{
            'name': {literal([show_name(name)])}, 'baskets': {basket_count}, 'items': (SELECT count(*) FROM dbmine_items),
            'problem': coalesce({reading.variation("dbmine_baskets")}, {itemising.cycle})
        }}""",
        items="dbmine_items",
        holders=f"(SELECT {{'id': list(id), 'position': list(position)}} FROM ({entries}))",
        baskets=f"({reading.named_baskets('dbmine_baskets')})",
        basket_count=basket_count,
    )
