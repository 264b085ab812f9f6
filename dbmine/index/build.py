"""Builds an index. Every check runs on the staged copy, before anything lasting is written."""

from dbmine import session
from dbmine.errors import Error
from dbmine.index import definition
from dbmine.index.catalog import TEMP, Entry, Places
from dbmine.index.definition import Contents, Recipe, Segment
from dbmine.index.fingerprints import fingerprint
from dbmine.index.items import Itemising, hierarchy_rows
from dbmine.index.layout import SEGMENT_BITS, Index
from dbmine.index.pinning import pin
from dbmine.index.rows import Reading
from dbmine.index.staging import Kept, Stage, staging
from dbmine.language.expressions import changeable_call
from dbmine.language.syntax import CreateIndex
from dbmine.progress import Report
from dbmine.session import Connection
from dbmine.sqltext import quote


def check_binds(connection: Connection, reading: Reading, rows: str) -> None:
    """Binding finds misspelt columns and wrong types without aborting the caller's transaction."""
    source = session.probe(connection, rows)
    value = source.types[source.columns.index("dbmine_value")]
    if reading.shape.kind == "ITEMS" and value.id not in ("list", "array"):
        raise Error(
            f"ITEMS needs a list, but {reading.shape.value} is {value}. For one item a row use BASKET key ITEM"
            f" {reading.shape.value}; for text such as 'a,b' use ITEMS string_split({reading.shape.value}, ',')."
        )
    for entry, is_aggregate in reading.kept:
        if is_aggregate and (function := changeable_call(entry.sql)):
            raise Error(
                f"The aggregate {entry.name} in KEEP uses {function}, so it could change with no change to the source."
                " Keep a plain aggregate such as max(day) and apply the rest when you mine, or compute its input in"
                " the source."
            )
    if reading.kept:
        session.probe(connection, reading.baskets(reading.keyed(f"({rows})")))


def _create(index: Index, kind: str, part: str, query: str) -> str:
    return f"CREATE OR REPLACE {'TEMP ' * (index.name[0] == TEMP)}{kind} {index[part]} AS {query}"


def drop_parts(connection: Connection, parts: dict[str, Entry]) -> None:
    for entry in parts.values():
        session.execute(connection, f"DROP {'VIEW' if entry.is_view else 'TABLE'} {quote(*entry.name)}")


def write(stage: Stage, index: Index, recipe: Recipe, contents: Contents, dropped: list[Segment] | None) -> None:
    """Store the staged segments: as the whole index if `dropped` is None, and otherwise in place of those."""
    stage.report("storing", 0.95)
    statements = []
    for part, rows, segment in (
        ("bitmaps", "FROM dbmine_bitmaps", "segment"),
        ("baskets", "FROM dbmine_baskets", f"dbmine_position >> {SEGMENT_BITS}"),
    ):
        if dropped is None:
            statements.append(_create(index, "TABLE", part, rows))
            continue
        if dropped:
            statements.append(f"DELETE FROM {index[part]} WHERE {segment} IN {[old.segment for old in dropped]}")
        statements.append(f"INSERT INTO {index[part]} {rows}")
    totals = "sum(count)::BIGINT AS count, sum(octet_length(bitmap))::BIGINT AS bytes"
    items = stage.itemising.items(f"SELECT item, {totals} FROM {index['bitmaps']} GROUP BY item")
    statements.append(_create(index, "TABLE", "items", items))
    statements.append(_create(index, "TABLE", "index", definition.select(index, recipe, contents)))
    for statement in statements:
        session.execute(stage.connection, statement)


def stage_all(stage: Stage, rows: str) -> Contents:
    stage.read(rows)
    # With a key, the segments will have hashed every row that has one.
    reading = stage.itemising.reading
    whole = stage.fingerprint(f"NOT ({reading.has_key})" if reading.shape.keys else "true")
    bins = stage.name_items()
    stage.cut_segments(Kept())
    for part in ("rows", "hash") if reading.shape.keys else ():
        whole[part] += sum(getattr(segment, part) for segment in stage.segments)
    return Contents(whole, stage.segments, bins)


def build(
    connection: Connection, index: Index, command: CreateIndex, old: dict[str, Entry], places: Places, report: Report
) -> None:
    shape, reading = command.shape, Reading(command.shape, command.source.table)
    source = quote(*command.source.name) if command.source.name else command.source.sql
    views = {"source": reading.rows(source, command.filter)}
    check_binds(connection, reading, views["source"])
    if shape.hierarchy:
        views["hierarchy"] = hierarchy_rows(shape.hierarchy)
        session.probe(connection, views["hierarchy"])
    pinned = {part: pin(connection, sql, index, places) for part, sql in views.items()}
    tables = [table for view in pinned.values() for table in view.tables]
    recipe = Recipe(command.source.sql, shape.text, command.filter, tables)
    hierarchy = f"({views['hierarchy']})" if shape.hierarchy else None
    with staging(connection, Itemising(reading, hierarchy), report) as stage:
        contents = stage_all(stage, f"({views['source']})")
        stored = {part: view.sql for part, view in pinned.items()}
        stored["check"] = fingerprint(reading, f"({stored['source']})", hierarchy and f"({stored['hierarchy']})")
        with session.all_or_abort(connection):
            drop_parts(connection, old)
            for part, query in stored.items():
                session.execute(connection, _create(index, "VIEW", part, query))
            write(stage, index, recipe, contents, dropped=None)
