"""Finds tables, views and indexes as DuckDB would resolve their names."""

from dataclasses import dataclass

from dbmine.errors import Error, nearest
from dbmine.index.storage import TABLES, VIEWS, Index
from dbmine.runtime import session
from dbmine.runtime.session import Connection
from dbmine.runtime.sqltext import MARK, Name, commas, literal, quote, show_name

TEMP = "temp"


@dataclass(frozen=True)
class Entry:
    name: Name  # Database, schema and name.
    is_view: bool
    on_path: bool
    in_current_database: bool


def entries(connection: Connection, condition: str) -> list[Entry]:
    """The tables and views whose lower-cased `name` meets the condition, in the order that DuckDB searches."""
    rows = session.execute(
        connection,
        f"""
        SELECT database_name, schema_name, spelling, is_view,
            in_search_path(database_name, schema_name), database_name = current_database() AS is_current
        FROM (
            SELECT database_name, schema_name, table_name AS spelling, lower(table_name) AS name, false AS is_view
            FROM duckdb_tables()
            UNION ALL
            SELECT database_name, schema_name, view_name, lower(view_name), true FROM duckdb_views() WHERE NOT internal
        )
        WHERE {condition}
        ORDER BY database_name = 'temp' DESC, is_current DESC, schema_name = current_schema() DESC, 1, 2, 3
        """,
    )
    return [Entry(tuple(row[:3]), *row[3:]) for row in rows]


def named(connection: Connection, names: list[str]) -> list[Entry]:
    return entries(connection, f"name IN ({commas(f'lower({literal(name)})' for name in names)})")


def resolve(name: Name, candidates: list[Entry]) -> Entry | None:
    wanted = [part.lower() for part in name]
    for entry in candidates:
        database, schema, table = (part.lower() for part in entry.name)
        spellings = [[database, schema, table]] + [[table]] * entry.on_path
        spellings += [[schema, table]] * (entry.on_path or entry.in_current_database)
        spellings += [[database, table]] * (schema == "main" or entry.on_path)
        if wanted in spellings:
            return entry
    return None


def parts_of(connection: Connection, name: Name) -> tuple[Index | None, dict[str, Entry]]:
    """The index that `name` means, fully qualified, if there is one; and what exists under its side names."""
    wanted = {part: Index(name).part_name(part) for part in (*TABLES, *VIEWS)}
    candidates = named(connection, [part[-1] for part in wanted.values()])
    for part in ("index", "check"):  # Either shows that an index is, or was, here.
        if first := resolve(wanted[part], candidates):
            index = Index((*first.name[:2], first.name[2][: -len(MARK + part)]))
            return index, {part: entry for part in wanted if (entry := resolve(index.part_name(part), candidates))}
    return None, {part: entry for part in wanted if (entry := resolve(wanted[part], candidates))}


def drop_parts(connection: Connection, parts: dict[str, Entry]) -> None:
    kinds = {entry.name: "VIEW" if entry.is_view else "TABLE" for entry in parts.values()}
    if kinds:
        session.execute(connection, ";".join(f"DROP {kind} {quote(*name)}" for name, kind in kinds.items()))


def all_indexes(connection: Connection) -> list[Index]:
    suffix = MARK + "index"
    found = entries(connection, f"ends_with(name, {literal(suffix)}) AND NOT is_view")
    return [Index((*entry.name[:2], entry.name[2][: -len(suffix)])) for entry in found]


def no_such_index(connection: Connection, name: Name) -> Error:
    message = f"There is no mining index named {show_name(name)}."
    if resolve(name, named(connection, [name[-1]])):
        return Error(
            f"{message} That is a table or view: give its shape, as in FROM {show_name(name)} BASKET order_id"
            " ITEM product, or index it with CREATE MINING INDEX."
        )
    indexes = all_indexes(connection)
    elsewhere = [show_name(index.name) for index in indexes if index.name[-1].lower() == name[-1].lower()]
    hint = nearest(name[-1], elsewhere or [index.name[-1] for index in indexes])
    return Error(message + (hint or " Make one with CREATE MINING INDEX."))


@dataclass(frozen=True)
class Places:
    """The attached databases and their schemas."""

    current: tuple[str, str]
    schemas: dict[tuple[str, str], tuple[str, str]]  # From lower-cased names to their spelling.
    read_only: set[str]

    @classmethod
    def of(cls, connection: Connection) -> "Places":
        rows = session.execute(
            connection,
            """SELECT database_name, schema_name, current_database(), current_schema(),
                database_name IN (SELECT database_name FROM duckdb_databases() WHERE readonly)
            FROM duckdb_schemas()""",
        )
        schemas = {(row[0].lower(), row[1].lower()): (row[0], row[1]) for row in rows}
        return cls(rows[0][2:4], schemas, {row[0] for row in rows if row[4]})

    def is_database(self, name: str) -> bool:
        return any(database == name.lower() for database, _ in self.schemas)

    def place(self, name: Name, temporary: bool) -> Index:
        """Where a new index of this name goes."""
        qualifier = tuple(part.lower() for part in name[:-1])
        if temporary and qualifier not in ((), (TEMP,), ("main",), (TEMP, "main")):
            raise Error(f"A TEMP index cannot be put in {show_name(name[:-1])}. Give it a plain name.")
        if temporary or not qualifier:
            return Index((*((TEMP, "main") if temporary else self.current), name[-1]))
        for spelling in (qualifier, (self.current[0].lower(), *qualifier), (*qualifier, "main")):
            if spelling in self.schemas:
                return Index((*self.schemas[spelling[0], spelling[1]], name[-1]))
        known = [part for spelling in self.schemas.values() for part in spelling]
        raise Error(f"There is no schema or database named {show_name(name[:-1])}.{nearest(name[-2], known, True)}")

    def check_writable(self, index: Index) -> None:
        if index.name[0] in self.read_only:
            raise Error(
                f"The database {index.name[0]} is read-only, so its mining indexes cannot be changed."
                " Use CREATE TEMP MINING INDEX, or mine the source directly."
            )
