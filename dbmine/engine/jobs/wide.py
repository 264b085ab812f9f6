"""The job that gives a wide source's cells their items, when it is mined without an index."""

import json

import pyarrow as pa

from dbmine.engine.jobs.inputs import Inputs
from dbmine.index import bitmaps
from dbmine.miners.search.baskets import holders_from_entries
from dbmine.runtime import arrow
from dbmine.sources import wide
from dbmine.sources.items import WideRules


def itemise(inputs: Inputs) -> pa.Array:
    """A row for each item, with a bitmap of its baskets."""
    cells, rules = inputs.tables["cells"], WideRules(**json.loads(inputs.facts["rules"]))
    if not len(cells):
        return pa.nulls(0)
    baskets, columns = cells[0].to_numpy(), list(inputs.facts["types"].items())

    def itemise_column(place: int) -> tuple[wide.ColumnItems, pa.Table]:
        name, kind = columns[place]
        values = arrow.array(cells, cells.column_names[place + 1])
        column = wide.ColumnItems.of(name, kind, values, rules)
        items = column.number(values)
        present = items != wide.NO_ITEM
        holders = holders_from_entries(items[present], baskets[present], len(column.items), int(baskets.max()) + 1)
        return column, bitmaps.encode(holders)

    labelled, encoded = zip(*map(itemise_column, range(len(columns))), strict=True)
    table = wide.leaves(labelled).drop_columns("count")
    for name in ("count", "bitmap"):
        table = table.append_column(name, pa.concat_tables(encoded)[name])
    return arrow.rows({name: arrow.array(table, name) for name in table.column_names})
