"""The SQL that gathers what a UDF needs, from a stored index or straight from a source."""

import json
from dataclasses import dataclass

from dbmine.engine.plans.calls import as_lists, job_rows, unnested
from dbmine.index import definition, storage
from dbmine.index.storage import Index
from dbmine.language.syntax import Source
from dbmine.runtime import types
from dbmine.runtime.sqltext import Name, commas, literal, quote, template
from dbmine.sources.items import ItemQueries, WideRules, hierarchy_rows
from dbmine.sources.rows import SourceRows


@dataclass(frozen=True)
class Gathering:
    """Steps that include dbmine_size, and SQL that reads them. The caller adds dbmine_wanted, a choice of `items`."""

    steps: dict[str, str]
    state: str  # A value.
    items: str  # A FROM item; so is `baskets`.
    baskets: str
    holders: str  # A query for the baskets of the wanted items.


# What a job is told about each wanted item.
DETAILS = "id, count, column_name, value, low, ancestors, if(column_name IS NULL, NULL, item::VARCHAR) AS label"
ITEM_DETAILS = f"SELECT {DETAILS} FROM dbmine_wanted"
# A constraint may name any item, however rare.
ITEM_LABELS = "to_json({'id': list(id), 'item': list(item), 'column': list(column_name)})::VARCHAR"
ITEM_NAMES = "SELECT list(item ORDER BY id ASC) AS dbmine_names FROM dbmine_wanted"


def wanted_items(items: str, least: str) -> str:
    return f"SELECT id, item, count, column_name, value, low, ancestors FROM {items} WHERE count >= {least}"


def stored_holders(index: Index, items: str) -> str:
    return f"SELECT id, segment, stored.count, bitmap FROM {index['bitmaps']} AS stored JOIN {items} USING (item)"


def from_index(name: Name, snapshot: bool, uses_baskets: bool, may_skip: frozenset[str]) -> Gathering:
    """`may_skip` names the source and side tables that are known not to have changed."""
    index = Index(name)
    sealed = tuple(part for part in definition.SEALED if part not in may_skip and (uses_baskets or part != "baskets"))
    scans = not snapshot and "source" not in may_skip
    intact, seals = definition.intact(index, sealed)
    state = template(
        "steps/state",
        name=literal(list(name)),
        tables=commas(filter(None, [f"{index['index']} AS stored", seals, f"{index['check']} AS now" * scans])),
        hash_probe=storage.HASH_PROBE,
        intact=intact,
        fresh="stored.fingerprint = now.fingerprint" if scans else "true",
        checks=literal([*sealed, *["source"] * scans]),
    )
    return Gathering(
        # Bound first, so that a missing index is reported under its plainest name.
        steps={"dbmine_size": f"SELECT first(baskets) AS baskets FROM {index['index']}"},
        state=state,
        items=index["items"],
        holders=stored_holders(index, "dbmine_wanted"),
        baskets=index["baskets"],
    )


def _wide_items(source_rows: SourceRows, fine_bins: bool) -> str:
    """A row for each item of dbmine_rows, with its bitmap."""
    rows = source_rows.placed("dbmine_rows", "dbmine_baskets")
    if source_rows.is_row_per_basket:
        rows = "(SELECT (dbmine_key_0 - 1)::INTEGER AS dbmine_position, dbmine_value FROM dbmine_rows)"
    cells = template("steps/wide_cells", rows=rows, plain=types.PLAIN)
    kinds = "SELECT typeof(first(COLUMNS(*))) FROM (SELECT unnest(dbmine_value) FROM dbmine_rows LIMIT 0)"
    facts = {
        "rules": literal(json.dumps(WideRules.of(source_rows.shape, fine_bins)._asdict())),
        "types": f"(SELECT dbmine_types FROM ({kinds}) AS dbmine_types)",
    }
    return unnested(job_rows("itemise", facts, {"cells": as_lists(cells)}))


def from_source(source: Source, source_rows: SourceRows, condition: str | None, fine_bins: bool) -> Gathering:
    hierarchy = source_rows.shape.hierarchy
    item_queries = ItemQueries(source_rows, "dbmine_hierarchy" if hierarchy else None)
    steps = {} if source.name else {"dbmine_source": f"FROM {source.sql}"}
    name = source.name or ("dbmine_source",)
    steps["dbmine_rows"] = "FROM " + source_rows.keyed(f"({source_rows.rows(quote(*name), condition)})")
    if hierarchy:
        steps["dbmine_hierarchy"] = hierarchy_rows(hierarchy)
    steps["dbmine_baskets"] = (source_rows.rows_as_baskets if source_rows.is_row_per_basket else source_rows.baskets)(
        "dbmine_rows"
    )
    leaves, holders = (
        item_queries.leaves("dbmine_rows"),
        item_queries.entries("dbmine_rows", "dbmine_baskets", "dbmine_wanted"),
    )
    if source_rows.shape.wide:
        steps["dbmine_cells"] = _wide_items(source_rows, fine_bins)
        leaves = "SELECT * EXCLUDE (bitmap) FROM dbmine_cells"
        holders = f"""SELECT id, 0 AS segment, count, bitmap
            FROM dbmine_cells JOIN ({item_queries.codes("dbmine_wanted")}) USING (dbmine_value)"""
    steps |= item_queries.dictionary(leaves)
    steps["dbmine_items"] = item_queries.items(item_queries.cell_counts)
    steps["dbmine_size"] = "SELECT count(*) AS baskets FROM dbmine_baskets"
    state = f"""{{
        'name': {literal(list(name))}, 'baskets': baskets, 'items': items, 'segments': [[0, baskets]],
        'skipped_rows': (SELECT count(*) FROM dbmine_rows WHERE NOT ({source_rows.has_key})),
        'problem': coalesce({source_rows.variation("dbmine_baskets")}, {item_queries.cycle})
    }}"""
    return Gathering(
        steps,
        state=f"(SELECT {state} AS state FROM dbmine_size, (SELECT count(*) AS items FROM dbmine_items))",
        items="dbmine_items",
        holders=holders,
        baskets=f"({source_rows.named_baskets('dbmine_baskets')})",
    )
