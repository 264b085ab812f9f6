"""Makes a source's SQL mean the same later: after USE, another working directory, or ATTACH under another name."""

import glob
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dbmine.errors import Error
from dbmine.index import catalog
from dbmine.index.catalog import TEMP, Places
from dbmine.index.storage import Index
from dbmine.language.tokens import tokenize
from dbmine.runtime import session
from dbmine.runtime.session import Connection
from dbmine.runtime.sqltext import Name, literal, quote, show_name

Node = dict[str, Any]


@dataclass(frozen=True)
class Pinned:
    sql: str
    tables: list[Name]  # Schema and name for those beside the index; all three parts for the rest.


def _nodes(tree: Any, ctes: frozenset[str] = frozenset()) -> Iterator[tuple[Node, frozenset[str]]]:
    """Each node of DuckDB's syntax tree, with the CTE names that it can see."""
    if isinstance(tree, list):
        for branch in tree:
            yield from _nodes(branch, ctes)
    elif isinstance(tree, dict):
        if tree.get("type") == "RECURSIVE_CTE_NODE":
            ctes |= {tree["cte_name"].lower()}
        for cte in tree.get("cte_map", {}).get("map", []):
            yield from _nodes(cte["value"], ctes)
            ctes |= {cte["key"].lower()}
        yield tree, ctes
        yield from _nodes([branch for key, branch in tree.items() if key != "cte_map"], ctes)


def _absolute(path: str, settings: tuple[str, str]) -> str:
    """As DuckDB finds a file: in the working directory, and then along file_search_path."""
    if "://" in path:
        return path
    search_path, home = settings
    path = home + path[1:] if home and path.startswith("~") else os.path.expanduser(path)
    places = [os.path.join(folder, path) for folder in ("", *search_path.split(","))]
    found = next((place for place in places if os.path.exists(place) or glob.glob(place, recursive=True)), path)
    return os.path.abspath(found)


def _file_arguments(function: Node) -> list[Node]:
    name = function["function_name"].lower()
    if not (name.startswith("read_") or name in ("parquet_scan", "glob")) or not function.get("arguments"):
        return []
    first = function["arguments"][0]["expression"]
    listed = first.get("function_name") == "list_value"
    paths = [argument["expression"] for argument in first.get("arguments", [])] if listed else [first]
    return [path for path in paths if path.get("literal", {}).get("kind") == "STRING"]


def pin(connection: Connection, sql: str, index: Index, places: Places) -> Pinned:
    paths = "(current_setting('file_search_path'), current_setting('home_directory'))"
    ((serialized, settings),) = session.execute(
        connection, f"SELECT json_serialize_sql(?, skip_null := true), {paths}", [sql]
    )
    tree = json.loads(serialized)
    if tree["error"]:
        raise Error("An index cannot remember this source, as it is more than one plain query. Store it in a table.")
    changes: list[tuple[Node, str]] = []
    references: list[tuple[Node, Name]] = []
    for node, ctes in _nodes(tree):
        if node.get("type") == "TABLE_FUNCTION":
            changes += [
                (path, literal(_absolute(path["literal"]["text"], settings)))
                for path in _file_arguments(node["function"])
            ]
        elif node.get("type") == "BASE_TABLE":
            name = tuple(node["qualified_name"]["path"])
            if len(name) > 1 or name[0].lower() not in ctes:
                references.append((node, name))
    candidates = catalog.named(connection, [name[-1] for _, name in references]) if references else []
    tables = []
    for node, name in references:
        entry = catalog.resolve(name, candidates)
        if entry is None:
            path = _absolute(".".join(name), settings)
            if "." in ".".join(name) and (len(name) == 1 or os.path.exists(path)):
                changes.append((node, literal(path)))
            continue
        if entry.name[0] == TEMP != index.name[0]:
            raise Error(
                f"{show_name(name)} is a frame or a temporary table, which is gone once the connection closes."
                " Use CREATE TEMP MINING INDEX, or store it in a table first."
            )
        beside = entry.name[0] == index.name[0] != TEMP
        tables.append(entry.name[beside:])
        # A schema that shares a database's name is ambiguous on its own.
        changes.append((node, quote(*entry.name[beside and not places.is_database(entry.name[1]) :])))
    text = sql.encode()
    for node, replacement in sorted(changes, key=lambda change: -change[0]["query_location"]):
        start = node["query_location"]
        text = text[:start] + replacement.encode() + text[start + _name_length(node, text[start:]) :]
    return Pinned(text.decode(), tables)


def tables_read(connection: Connection, sql: str) -> set[Name] | None:
    """The lower-cased names of the tables and files in a query. None if it samples, or calls a table function."""
    tree = json.loads(session.execute(connection, "SELECT json_serialize_sql(?, skip_null := true)", [sql])[0][0])
    nodes = list(_nodes(tree))
    if tree["error"] or any(
        node.get("type") in ("TABLE_FUNCTION", "SHOW_REF") or "sample" in node for node, _ in nodes
    ):
        return None
    tables = ((node["qualified_name"]["path"], ctes) for node, ctes in nodes if node.get("type") == "BASE_TABLE")
    return {tuple(map(str.lower, name)) for name, ctes in tables if len(name) > 1 or name[0].lower() not in ctes}


def _name_length(node: Node, text: bytes) -> int:
    """A table's span in the tree may include its alias, so the name is measured by its tokens."""
    parts = len(node["qualified_name"]["path"]) if node["type"] == "BASE_TABLE" else 1
    rest = text.decode()
    return len(rest[: tokenize(rest)[2 * parts - 2].end].encode())


def missing_table(connection: Connection, index: Index, tables: list[Name]) -> str | None:
    """Why the pinned names would no longer reach the tables that they were pinned to."""
    candidates = catalog.named(connection, [table[-1] for table in tables]) if tables else []
    for table in tables:
        if not catalog.resolve((index.name[0], *table)[-3:], candidates):
            return f"{show_name(table)} has been dropped, renamed or detached"
        if len(table) == 2 and catalog.resolve((TEMP, *table), candidates):
            return f"a temporary table or frame named {show_name(table[-1:])} hides it"
    return None
