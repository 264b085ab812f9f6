"""Loads a user's file as the table `input`, with its values as they were typed."""

import re
import secrets
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from dbmine import textfiles
from dbmine.database import Database
from dbmine.errors import Error
from dbmine.sqltext import commas, literal, quote

TABLE = "input"
MOST_TITLE_LINES = 10
_SEPARATOR = "--separator '{}'"
_NUMBERED_ITEM = re.compile(r"(item|product|article|sku|good)?[ _.]?\d+", re.IGNORECASE)


@dataclass(frozen=True)
class Format:
    separator: str | None = None
    encoding: str = "utf-8"
    skip: int | None = None
    header: bool | None = None
    ragged: bool | None = None


@dataclass(frozen=True)
class Loaded:
    is_text: bool = False  # Every column is VARCHAR, whatever it holds.
    separator: str | None = None


def _width(cells: list[str]) -> int:
    return max((place + 1 for place, cell in enumerate(cells) if cell), default=0)


def _find_header(lines: list[list[str]]) -> int | None:
    """The line that names every column. Items recur further down, and names do not."""
    for place, cells in enumerate(lines[: MOST_TITLE_LINES + 1]):
        rest, names = lines[place + 1 :], [cell for cell in cells if cell]
        widths = sorted(map(_width, rest)) or [0]
        if _width(cells) < widths[len(widths) * 99 // 100] or len(names) < _width(cells) - 1:
            continue
        values = {cell for line in rest for cell in line}
        recurring = sum(name in values for name in names)
        is_counted = (
            names in ([str(n) for n in range(first, first + len(names))] for first in (0, 1)) and len(names) > 2
        )
        all_numbers = all(re.fullmatch(r"[-+.,\d]+", name) for name in names)
        return place if (recurring * 3 < len(names) and not all_numbers) or (is_counted and not recurring) else None
    return None


def _item_slots(header: list[str], lines: list[list[str]]) -> list[int]:
    """The columns named like Item 1, Item 2: a ragged file that a spreadsheet has squared off."""
    slots = [place for place, name in enumerate(header) if _NUMBERED_ITEM.fullmatch(name)]
    rows = [[line[place] if place < len(line) else "" for place in slots] for line in lines]
    packed = all(_width(row) == sum(map(bool, row)) for row in rows)
    varied = len({_width(row) for row in rows}) > 1
    return slots if len(slots) >= max(2, _width(header) - 2) and packed and varied else []


def _check_ragged(lines: list[list[str]], name: str, how: Format, separator: str) -> None:
    widths = Counter(map(_width, lines))
    if how.ragged is None and len(widths) == 1 and 1 not in widths and separator != " " and len(lines) > 5:
        raise Error(
            f"Every line of {name} has {_width(lines[0])} cells, but none looks like a header. Use --layout ragged if"
            " each line is a basket, --header if the first line names the columns, or --no-header to call them 1, 2, ..."
        )
    first = [cell for cell in lines[0] if cell]
    if how.skip is None and how.header is None and len(lines) > 1 and max(widths) > 1:
        items = Counter(cell for line in lines for cell in line if cell)
        mostly_recurring = sum(count > 1 for count in items.values()) * 2 > len(items) or separator == " "
        if all(items[cell] == 1 for cell in first) and mostly_recurring and not first[0].isdigit():
            raise Error(
                f"The first line of {name}, {', '.join(first)!r}, shares no item with any other. If it is a title,"
                " pass over it with --skip 1 (or more); if it is a basket, say --skip 0."
            )


def _load_baskets(db: Database, baskets: list[list[str]]) -> None:
    db.register(TABLE, pa.table({"items": textfiles.as_item_lists(baskets)}))


def _load_table(db: Database, text: str, separator: str, header: list[str], width: int, name: str) -> None:
    names = [header[place] if place < len(header) and header[place] else str(place + 1) for place in range(width)]
    if repeated := [column for column, count in Counter(map(str.lower, names)).items() if count > 1]:
        raise Error(f"Two columns of {name} are named {repeated[0]!r}. Rename one, or use --no-header --skip 1.")
    # One column more than expected takes the cells that a stray separator pushes past the last.
    cells = [f"nullif(trim(c{place}, ' \t\u00a0'), '')" for place in range(width + 1)]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "input.csv")).write_text(text, encoding="utf-8", newline="\n")
        db.sql(f"""
            CREATE TEMP TABLE {TABLE} AS
            SELECT {commas(f"{cell} AS {quote(column)}" for cell, column in zip(cells, [*names, "dbmine_extra"], strict=True))}
            FROM read_csv(
                {literal(str(path))}, columns = {literal({f"c{place}": "VARCHAR" for place in range(width + 1)})},
                delim = {literal(separator)}, quote = '"', escape = '"', header = false, auto_detect = false,
                null_padding = true, strict_mode = false, parallel = {'"' not in text}
            )
            WHERE coalesce({commas(cells)}) IS NOT NULL
        """)
    for row in db.sql(f"FROM {TABLE} WHERE dbmine_extra IS NOT NULL LIMIT 1").fetchall():
        line = separator.join(cell or "" for cell in row)
        raise Error(f"A line of {name} has more cells than its header: {line!r}. Quote values that hold {separator!r}.")
    db.sql(f"ALTER TABLE {TABLE} DROP dbmine_extra")


def _load_text(db: Database, path: Path, how: Format) -> Loaded:
    name = path.name
    text = textfiles.decode(path.read_bytes(), name, how.encoding, "--encoding {}")
    text = text.split("\n", how.skip or 0)[-1]
    text, separator = textfiles.settle_separator(text, name, how.separator, _SEPARATOR)
    sample = list(textfiles.read_lines(text, name, separator, textfiles.SAMPLE_LINES))
    lines = [cells for cells, _ in sample]
    if not lines:
        raise Error(f"{name} has no data.")
    header = _find_header(lines) if how.header is not False and (how.header or separator != " ") else None
    if how.header and header is None:
        header = 0
    if how.ragged and not how.header and header is not None and not _item_slots(lines[header], lines[header + 1 :]):
        header = None
    if header is not None and len(lines) == header + 1:
        raise Error(f"{name} has one line, {separator.join(lines[header])!r}, and nothing below it.")
    slots = _item_slots(lines[header], lines[header + 1 :]) if header is not None and how.ragged is not False else []
    is_headless_table = how.header is False and not how.ragged and len(set(map(len, lines))) == 1
    if header is None and how.ragged is False and how.header is None:
        header = 0
    if slots or how.ragged or (header is None and how.ragged is None and not is_headless_table):
        baskets = [cells for cells, _ in textfiles.read_lines(text, name, separator)][
            0 if header is None else header + 1 :
        ]
        if header is None:
            _check_ragged(baskets, name, how, separator)
        _load_baskets(
            db, [[cells[slot] for slot in slots if slot < len(cells)] for cells in baskets] if slots else baskets
        )
        return Loaded(separator=separator)
    names, start = ([], 0) if header is None else (lines[header], sample[header][1])
    width = _width(names) or max(map(_width, lines))
    _load_table(db, text.split("\n", start)[-1], separator, names, width, name)
    return Loaded(is_text=True, separator=separator)


def load(db: Database, path: Path, how: Format) -> Loaded:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".xlsx", ".xls", ".ods"):
        raise Error(f"{path.name} is a spreadsheet. Save it as CSV first.")
    if suffix in (".duckdb", ".db"):
        raise Error(f"{path.name} is a database. Mine its tables with: dbmine sql {path}")
    try:
        if suffix not in (".parquet", ".pq", ".json", ".jsonl", ".ndjson"):
            return _load_text(db, path, how)
    except OSError as error:
        raise Error(f"Cannot read {path}: {error.strerror}.") from None
    exact_path = literal(re.sub(r"[*?[]", r"[\g<0>]", str(path.resolve())))
    reader = (
        f"read_parquet({exact_path})" if suffix in (".parquet", ".pq") else f"read_json({exact_path}, sample_size = -1)"
    )
    db.sql(f"CREATE TEMP {'VIEW' if 'parquet' in reader[:12] else 'TABLE'} {TABLE} AS FROM {reader}")
    return Loaded()


def spill_folder() -> Path:
    """DuckDB would spill into the working directory, which may be read-only. It makes and removes this folder itself."""
    return Path(tempfile.gettempdir(), f"dbmine-{secrets.token_hex(8)}")
