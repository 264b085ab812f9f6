"""Writing names and values into SQL so that they stay names and values."""

import re
from collections.abc import Iterable
from functools import cache
from importlib import resources
from string import Template
from typing import Any

import duckdb

from dbmine.errors import Error

Name = tuple[str, ...]

MARK = "__mining_"
_NAME_PART = r'"(?:[^"]|"")+"|[^"./\\*]+'


def quote(*parts: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def literal(value: Any) -> str:
    try:
        return str(duckdb.ConstantExpression(value))
    except duckdb.Error as error:
        raise Error(f"The value {value!r} cannot be used in SQL: {error}") from None


def split_name(text: str) -> Name:
    """Read `index`, `schema.index` or `"odd.name"`. Anything else, such as a file's path, is one name."""
    if not text:
        raise Error("A name cannot be empty.")
    if not re.fullmatch(rf"(?:{_NAME_PART})(?:\.(?:{_NAME_PART})){{0,2}}", text):
        return (text,)
    return tuple(part[1:-1].replace('""', '"') if part[0] == '"' else part for part in re.findall(_NAME_PART, text))


def show_name(name: Name) -> str:
    """The name as a user would type it; `split_name` reads it back."""
    return ".".join(part if re.fullmatch(r"[^\W\d]\w*", part) else quote(part) for part in name)


def side_name(index: Name, part: str) -> Name:
    """The name of one of an index's tables or views."""
    return (*index[:-1], index[-1] + MARK + part)


def commas(parts: Iterable[str]) -> str:
    return ", ".join(parts)


@cache
def _template(path: str) -> Template:
    text = resources.files("dbmine.sql").joinpath(f"{path}.sql").read_text(encoding="utf-8")
    return Template(re.sub(r"(?m)^\s*--.*\n", "", text).strip())


def template(path: str, /, **parts: Any) -> str:
    """The text of sql/<path>.sql with each $part filled in."""
    return _template(path).substitute(parts)


def with_steps(steps: dict[str, str], query: str) -> str:
    named = ",\n".join(f"{name} AS (\n{step}\n)" for name, step in steps.items())
    return f"WITH {named}\n{query}" if steps else query
