"""The SQL that gathers what a UDF needs, from a stored index or straight from a source."""

from dataclasses import dataclass
from typing import NamedTuple

from dbmine.index import definition, storage
from dbmine.index.storage import Index
from dbmine.language.syntax import Source
from dbmine.runtime.listener import TOKEN, IndexUse, Listener
from dbmine.runtime.sqltext import Name, commas, literal, quote, template
from dbmine.sources.items import ItemQueries, hierarchy_rows
from dbmine.sources.rows import SourceRows


class Plan(NamedTuple):
    query: str
    uses: IndexUse | None = None

    def signed(self, listener: Listener) -> str:
        """The query, with its UDFs reporting to `listener`."""
        listener.planned = True
        listener.indexes += [self.uses] if self.uses else []
        return listener.sign(self.query)


def job_rows(job: str, facts: dict[str, str], tables: dict[str, str], source: str = "") -> str:
    """A query for one row, whose dbmine_found lists a job's rows. `facts` may use, and pass on, `source`'s columns.

    A UDF cannot query its own connection, so each table travels as an argument: a struct with a list per column.
    """
    facts = facts | {"threads": "current_setting('threads')"}
    # DuckDB's time to order a cross join doubles with each table, so the small inputs are joined apart.
    small = f"SELECT {{{commas(f'{literal(name)}: {sql}' for name, sql in facts.items())}}} AS dbmine_facts"
    small += f", * FROM {source}" if source else ""
    packed = [f"(SELECT list(COLUMNS(*)) FROM ({query})) AS dbmine_{name}_lists" for name, query in tables.items()]
    large = "{" + commas(f"'{name}': dbmine_{name}_lists" for name in tables) + "}" if tables else "NULL"
    call = f"dbmine_{job}({TOKEN}, '{job}', dbmine_facts, {large})"
    return f"SELECT dbmine_small.*, {call} AS dbmine_found FROM {commas([*packed, f'({small}) AS dbmine_small'])}"


def unnested(rows: str, *kept: str) -> str:
    return f"SELECT {commas([*kept, 'unnest(dbmine_found, max_depth := 2)'])} FROM ({rows})"


@dataclass(frozen=True)
class Gathering:
    """Steps that include dbmine_size, and SQL that reads them. The caller adds dbmine_wanted, a choice of `items`."""

    steps: dict[str, str]
    state: str  # A value.
    items: str  # A FROM item; so is `baskets`.
    baskets: str
    holders: str  # A query for the baskets of the wanted items.


def stored_holders(index: Index, items: str) -> str:
    return f"SELECT id, segment, stored.count, bitmap FROM {index['bitmaps']} AS stored JOIN {items} USING (item)"


def from_index(name: Name, snapshot: bool, uses_baskets: bool) -> Gathering:
    index = Index(name)
    intact, seals = definition.intact(index, definition.SEALED if uses_baskets else ("items", "bitmaps"))
    state = template(
        "steps/state",
        name=literal(list(name)),
        definition=index["index"],
        checks=seals if snapshot else f"{seals}, {index['check']} AS now",
        hash_probe=storage.HASH_PROBE,
        intact=intact,
        fresh="true" if snapshot else "stored.fingerprint = now.fingerprint",
    )
    return Gathering(
        # Bound first, so that a missing index is reported under its plainest name.
        steps={"dbmine_size": f"SELECT first(baskets) AS baskets FROM {index['index']}"},
        state=state,
        items=index["items"],
        holders=stored_holders(index, "dbmine_wanted"),
        baskets=index["baskets"],
    )


def from_source(source: Source, source_rows: SourceRows, condition: str | None) -> Gathering:
    hierarchy = source_rows.shape.hierarchy
    item_queries = ItemQueries(source_rows, "dbmine_hierarchy" if hierarchy else None)
    cells = item_queries.cells("dbmine_rows")
    steps = {} if source.name else {"dbmine_source": f"FROM {source.sql}"}
    name = source.name or ("dbmine_source",)
    steps["dbmine_rows"] = "FROM " + source_rows.keyed(f"({source_rows.rows(quote(*name), condition)})")
    if hierarchy:
        steps["dbmine_hierarchy"] = hierarchy_rows(hierarchy)
    if source_rows.shape.wide:
        steps["dbmine_cells"], cells = cells, "FROM dbmine_cells"
    steps["dbmine_baskets"] = source_rows.baskets("dbmine_rows")
    steps |= item_queries.dictionary("dbmine_rows", f"({cells})")
    steps["dbmine_items"] = item_queries.items(item_queries.cell_counts)
    entries = item_queries.entries(f"({cells})", "dbmine_baskets", "dbmine_wanted")
    steps["dbmine_size"] = "SELECT count(*) AS baskets FROM dbmine_baskets"
    state = f"""{{
        'name': {literal(list(name))}, 'baskets': baskets, 'items': items,
        'problem': coalesce({source_rows.variation("dbmine_baskets")}, {item_queries.cycle})
    }}"""
    return Gathering(
        steps,
        state=f"(SELECT {state} AS state FROM dbmine_size, (SELECT count(*) AS items FROM dbmine_items))",
        items="dbmine_items",
        holders=entries,
        baskets=f"({source_rows.named_baskets('dbmine_baskets')})",
    )
