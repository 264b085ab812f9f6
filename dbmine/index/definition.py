"""The one row that describes a stored index."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from dbmine.index import storage
from dbmine.index.storage import FORMAT_VERSION, HASH_PROBE, Index
from dbmine.language.cursor import Cursor
from dbmine.language.shapes import parse_shape, parse_source
from dbmine.language.syntax import Shape
from dbmine.runtime import session
from dbmine.runtime.session import Connection
from dbmine.runtime.sqltext import Name, commas, literal, template
from dbmine.sources.rows import SourceRows

SEALED = ("items", "bitmaps", "baskets")


@dataclass(frozen=True)
class Recipe:
    """What the user asked for."""

    source: str
    filter: str | None
    tables: list[Name]
    source_rows: SourceRows
    version: int = FORMAT_VERSION  # Of the index that it was read from.


@dataclass(frozen=True)
class Segment:
    segment: int
    baskets: int
    rows: int  # The source rows behind it, and the sum of their hashes.
    hash: int


@dataclass(frozen=True)
class Contents:
    """What the last build or refresh read."""

    fingerprint: dict[str, Any]
    segments: list[Segment]
    quantile_bins: str


def read(connection: Connection, index: Index, name: Name) -> tuple[Recipe, Contents]:
    versions = f"SELECT format_version FROM {index['index']}"
    found = session.execute(connection, versions) if session.binds(connection, versions) else []
    version = found[0][0] if len(found) == 1 else None
    storage.check_version(name, version)
    how = "shape" if version == 1 else "reading"
    columns = f"SELECT source, {how}, filter, tables, fingerprint, segments, quantile_bins FROM {index['index']}"
    if not session.binds(connection, columns):
        raise storage.damaged(name, "its definition has been altered", refreshable=False)
    ((source, shape, condition, tables, fingerprint, segments, bins),) = session.execute(connection, columns)
    if version == 1:  # It kept only the statement's text.
        source_rows = SourceRows(parse_shape(Cursor(shape)), parse_source(Cursor(source)).table)
    else:
        stored = json.loads(shape)
        source_rows = SourceRows(Shape.from_json(stored["shape"]), stored["table"])
    recipe = Recipe(source, condition, list(map(tuple, tables)), source_rows, int(found[0][0]))
    fingerprint = {key.lower(): value for key, value in fingerprint.items()}
    return recipe, Contents(fingerprint, [Segment(*segment.values()) for segment in segments], bins)


def intact(index: Index, parts: tuple[str, ...] = SEALED) -> tuple[str, str]:
    """A test that the definition and these side tables are as they were written, and the FROM items that it needs."""
    tests = (f"seals.{part} = sealed_{part}.seal" for part in parts)
    sums = commas(f"{storage.seal(index[part])} AS sealed_{part}" for part in parts)
    return " AND ".join(["seals.segments = hash(segments, baskets, items)", *tests]), sums


def is_sound(connection: Connection, index: Index) -> bool:
    unaltered, sums = intact(index)
    test = f"SELECT hash_probe = {HASH_PROBE} AND {unaltered} FROM {index['index']}, {sums}"
    return session.binds(connection, test) and session.execute(connection, test) == [(True,)]


def select(index: Index, recipe: Recipe, contents: Contents, seals: dict[str, str]) -> str:
    """The definition's row, for side tables that have just been written. `seals` holds the SQL for each one's."""
    shape = recipe.source_rows.shape
    parts = {"source": recipe.source, "shape": shape.text, "filter": recipe.filter, "tables": recipe.tables}
    parts["reading"] = json.dumps({"shape": asdict(shape), "table": recipe.source_rows.table})
    values = {name: literal(value) for name, value in (parts | asdict(contents)).items()}
    return template(
        "steps/definition",
        **values,
        version=FORMAT_VERSION,
        baskets=sum(segment.baskets for segment in contents.segments),
        skipped_rows=contents.fingerprint["rows"] - sum(segment.rows for segment in contents.segments),
        items=index["items"],
        seals=commas(f"'{part}': {seal}" for part, seal in seals.items()),
        hash_probe=HASH_PROBE,
    )


def summary(index: Index) -> str:
    database, schema, name = map(literal, index.name)
    return template("steps/summary", database=database, schema=schema, name=name, definition=index["index"])
