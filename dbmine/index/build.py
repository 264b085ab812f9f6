"""Builds an index. Every check runs before anything lasting is written."""

from contextlib import suppress

from dbmine.errors import Error
from dbmine.index import definition, storage
from dbmine.index.catalog import TEMP, Entry, Places, drop_parts
from dbmine.index.definition import Contents, Recipe, Segment
from dbmine.index.fingerprints import Totals, fingerprint
from dbmine.index.passes import PassOverflow
from dbmine.index.pinning import pin
from dbmine.index.segments import Draft, add_segments
from dbmine.index.staging import Stage, staging
from dbmine.index.storage import SEGMENT_BITS, Index
from dbmine.language.expressions import changeable_call
from dbmine.language.syntax import CreateIndex
from dbmine.runtime import session
from dbmine.runtime.progress import Report
from dbmine.runtime.session import Connection
from dbmine.runtime.sqltext import quote
from dbmine.sources.items import ItemQueries, hierarchy_rows
from dbmine.sources.rows import SourceRows


def check_binds(connection: Connection, source_rows: SourceRows, rows: str) -> None:
    """Binding finds misspelt columns and wrong types without aborting the caller's transaction."""
    source = session.probe(connection, rows)
    value = source.types[list(source_rows.columns).index("dbmine_value")]
    if source_rows.shape.kind == "ITEMS" and value.id not in ("list", "array"):
        items = source_rows.shape.value
        raise Error(
            f"ITEMS needs a list, but {items} is {value}. For one item a row use BASKET key ITEM"
            f" {items}; for text such as 'a,b' use ITEMS string_split({items}, ',')."
        )
    for entry, is_aggregate in source_rows.kept:
        if is_aggregate and (function := changeable_call(entry.sql)):
            raise Error(
                f"The aggregate {entry.name} in KEEP uses {function}, so it could change with no change to the source."
                " Keep a plain aggregate such as max(day) and apply the rest when you mine, or compute its input in"
                " the source."
            )
    if source_rows.kept:
        session.probe(connection, source_rows.baskets(source_rows.keyed(f"({rows})")))


def create_part(index: Index, kind: str, part: str, query: str) -> str:
    return f"CREATE OR REPLACE {'TEMP ' * (index.name[0] == TEMP)}{kind} {index[part]} AS {query}"


def write(
    stage: Stage, index: Index, recipe: Recipe, contents: Contents, draft: Draft, dropped: list[Segment] | None
) -> None:
    """Store the new segments: as the whole index if `dropped` is None, and otherwise in place of those."""
    stage.report("storing", 0.85)
    statements, seals = [], {part: storage.seal(index[part]) for part in definition.SEALED}
    for part, segment in (("bitmaps", "segment"), ("baskets", f"dbmine_position >> {SEGMENT_BITS}")):
        if dropped is None:
            statements.append(create_part(index, "TABLE", part, draft.new_rows[part]))
            continue
        statements.append(f"INSERT INTO {index[part]} {draft.new_rows[part]}")
        if dropped:
            statements.insert(0, f"DELETE FROM {index[part]} WHERE {segment} IN {[old.segment for old in dropped]}")
        else:  # A seal is a sum, so the rows that were there need not be read again.
            seals[part] = f"(SELECT seals.{part} FROM {index['index']}) + {storage.seal(f'({draft.new_rows[part]})')}"
    totals = "sum(count)::BIGINT AS count, sum(octet_length(bitmap))::BIGINT AS bytes"
    items = stage.item_queries.items(f"SELECT item, {totals} FROM {index['bitmaps']} GROUP BY item")
    statements.append(create_part(index, "TABLE", "items", items))
    statements.append(create_part(index, "TABLE", "index", definition.select(index, recipe, contents, seals)))
    for statement in statements:
        session.execute(stage.connection, statement)


def draft_all(stage: Stage) -> tuple[Contents, Draft]:
    """Read the source once: straight into segments if one look at each row is enough, and otherwise into a copy."""
    source_rows, rows, draft = stage.source_rows, stage.source, Draft()
    one_look = stage.streamed and source_rows.shape.kind == "ITEM" and not source_rows.kept
    size = session.likely_rows(stage.connection, f"FROM {rows}") if one_look else None
    bins, is_read = "", False
    if size is not None and size <= stage.pass_cells:
        stage.cells = size
        with suppress(PassOverflow):
            add_segments(stage, rows, draft, passes=1)
            is_read = True
    if not is_read:
        rows = stage.copy()
        bins = stage.name_items(rows, stage.cells)
        add_segments(stage, rows, draft, stage.passes(rows))
    if not source_rows.shape.keys:
        return Contents(stage.fingerprint(rows, hashed=True), draft.segments, bins), draft
    # With a key, every row has been hashed already.
    totals = Totals.of([draft.skipped, *draft.segments])
    return Contents(stage.fingerprint(rows, hashed=False) | totals._asdict(), draft.segments, bins), draft


def build(
    connection: Connection, index: Index, command: CreateIndex, old: dict[str, Entry], places: Places, report: Report
) -> None:
    shape, source_rows = command.shape, SourceRows(command.shape, command.source.table)
    source = quote(*command.source.name) if command.source.name else command.source.sql
    views = {"source": source_rows.rows(source, command.filter)}
    check_binds(connection, source_rows, views["source"])
    if shape.hierarchy:
        views["hierarchy"] = hierarchy_rows(shape.hierarchy)
        session.probe(connection, views["hierarchy"])
    pinned = {part: pin(connection, sql, index, places) for part, sql in views.items()}
    tables = [table for view in pinned.values() for table in view.tables]
    recipe = Recipe(command.source.sql, command.filter, tables, source_rows)
    hierarchy = f"({views['hierarchy']})" if shape.hierarchy else None
    with staging(connection, ItemQueries(source_rows, hierarchy), f"({views['source']})", report) as stage:
        contents, draft = draft_all(stage)
        stored = {part: view.sql for part, view in pinned.items()}
        edges = hierarchy and f"({stored['hierarchy']})"
        stored["check"] = fingerprint(source_rows, f"({stored['source']})", edges, stage.streamed)
        with session.all_or_abort(connection):
            drop_parts(connection, old)
            for part, query in stored.items():
                session.execute(connection, create_part(index, "VIEW", part, query))
            write(stage, index, recipe, contents, draft, dropped=None)
