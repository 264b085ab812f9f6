"""Loads a user's file as the table `input`, with its values as they were typed."""

import csv
import io
import re
import secrets
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import pyarrow as pa

from dbmine.cli.files import headers
from dbmine.cli.files.headers import Lines, filled, width
from dbmine.cli.files.workbooks import read_sheet
from dbmine.database import Database
from dbmine.errors import Error, Unclear
from dbmine.runtime.sqltext import commas, literal, quote
from dbmine.sources import textfiles

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE = "input"
_OVERFLOW = "dbmine_overflow"
_PADDING = " \t"


@dataclass(frozen=True)
class Format:
    separator: str | None = None
    encoding: str = "utf-8"
    skip: int | None = None
    header: bool | None = None
    ragged: bool | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Loaded:
    is_text: bool = False  # Every column is VARCHAR, whatever it holds.
    separator: str | None = None
    passed_over: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _TextFile:
    name: str
    text: str
    separator: str
    sample: Lines
    line_numbers: list[int]  # Where each line of the sample ends.

    def lines(self) -> Iterator[list[str]]:
        return (cells for cells, _ in textfiles.read_lines(self.text, self.name, self.separator))

    def show(self, cells: list[str]) -> str:
        return repr(self.separator.join(cells[: width(cells)]))


@contextmanager
def _temporary_file(content: bytes) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "input")).write_bytes(content)
        yield str(path)


def _read_text(path: Path, how: Format) -> str:
    if path.suffix.lower() in WORKBOOKS:
        text = textfiles.decode(read_sheet(path, how.sheet).encode(), path.name, "utf-8", "--encoding {}")
        hint, _, text = text.partition("\n")
    else:
        hint, text = "", textfiles.decode(path.read_bytes(), path.name, how.encoding, "--encoding {}")
    if skip := min(how.skip or 0, text.count("\n") + 1):
        text = "\n" * skip + (text + "\n").split("\n", skip)[-1]  # Blank lines keep the numbers in messages right.
    return f"{hint}\n{text}" if hint else textfiles.plain_lines(text)


def _open_text(path: Path, how: Format) -> _TextFile:
    text, separator = textfiles.settle_separator(_read_text(path, how), path.name, how.separator, "--separator '{}'")
    sample = list(islice(textfiles.read_lines(text, path.name, separator), textfiles.SAMPLE_LINES))
    if not sample:
        raise Error(f"{path.name} has no data{' below the lines that --skip passes over' if how.skip else ''}.")
    return _TextFile(path.name, text, separator, [cells for cells, _ in sample], [number for _, number in sample])


def _header_place(file: _TextFile, how: Format) -> int | None:
    if how.header is False:
        return None
    if how.header and how.skip is not None:
        return 0
    place = headers.find_header(file.sample) if how.header or file.separator != " " else None
    if place is not None and (not how.ragged or headers.item_slots(file.sample[place], file.sample[place + 1 :])):
        return place
    return 0 if how.header or how.ragged is False else None


def _is_headless_table(file: _TextFile, how: Format) -> bool:
    is_square = len(set(map(len, file.sample))) == 1 and file.separator != " "
    return how.ragged is False or (how.ragged is None and how.header is False and is_square)


def _question_baskets(file: _TextFile, baskets: Lines, how: Format) -> None:
    """Stop where the lines might be a table's rows, or the first might be a title."""
    widths = set(map(width, baskets))
    if how.ragged is None and len(widths) == 1 and 1 not in widths and file.separator != " " and len(baskets) > 5:
        readings = {
            "each line is a basket": ["--layout", "ragged"],
            "the first line names the columns": ["--header"],
            "it is a table with no header": ["--no-header"],
        }
        raise Unclear(
            f"Every line of {file.name} has {width(baskets[0])} cells, but none looks like a header.", readings
        )
    if how.skip is None and how.header is None and max(widths) > 1 and headers.may_be_title(baskets):
        readings = {
            "it is a title": ["--skip", str(file.line_numbers[0])],
            "it is a basket": ["--skip", "0"],
            "it names the columns": ["--header"],
        }
        raise Unclear(
            f"The first line of {file.name}, {file.show(baskets[0])}, shares no item with any other.", readings
        )


def _load_baskets(db: Database, baskets: Lines) -> None:
    db.register(TABLE, pa.table({"items": textfiles.as_item_lists(baskets)}))


def _column_names(file: _TextFile, header: list[str]) -> list[str]:
    size = width(header) or max(map(width, file.sample))
    names = [header[place] if place < len(header) and header[place] else str(place + 1) for place in range(size)]
    if repeated := [column for column, count in Counter(map(str.lower, names)).items() if count > 1]:
        raise Error(f"Two columns of {file.name} are named {repeated[0]!r}. Rename one, or use --no-header --skip 1.")
    return names


def _rows_text(file: _TextFile, start: int) -> str:
    """The rows from the sample's line `start` on. Loose quoting is mended first, as DuckDB would lose rows to it."""
    if file.separator != " " and not textfiles.has_loose_quotes(file.text, file.separator):
        return file.text.split("\n", file.line_numbers[start - 1] if start else 0)[-1]
    mended = io.StringIO()
    csv.writer(mended, delimiter=file.separator, lineterminator="\n").writerows(islice(file.lines(), start, None))
    return mended.getvalue()


def _totals_row(file: _TextFile, rows: str) -> list[str] | None:
    last = next(csv.reader([rows.rstrip(f"\n {file.separator}").rpartition("\n")[2]], delimiter=file.separator), [])
    cells = [cell.strip() for cell in last]
    return cells if headers.is_totals_row(cells, file.sample[:-1]) else None


def _trimmed(cell: str) -> str:
    """DuckDB's trim is slow enough to be worth asking first."""
    padded = " OR ".join(
        [f"ascii({cell}) IN {tuple(map(ord, _PADDING))}", *(f"suffix({cell}, '{pad}')" for pad in _PADDING)]
    )
    return f"CASE WHEN {padded} THEN nullif(trim({cell}, '{_PADDING}'), '') ELSE {cell} END"


def _create_table(db: Database, rows: str, separator: str, names: list[str], left_out: Lines) -> None:
    # One column more than expected takes the cells that a stray separator pushes past the last.
    columns = {f"c{place}": name for place, name in enumerate([*names, _OVERFLOW])}
    cells = list(map(_trimmed, columns))
    tests = [f"coalesce({commas(cells)}) IS NOT NULL"]
    for line in left_out:
        differences = (f"coalesce({cell}, '') != {literal(text)}" for cell, text in zip(cells, line, strict=False))
        tests.append(f"({' OR '.join(differences)})")
    with _temporary_file(rows.encode()) as path:
        db.sql(f"""
            CREATE TEMP TABLE {TABLE} AS
            SELECT {commas(f"{cell} AS {quote(name)}" for cell, name in zip(cells, columns.values(), strict=True))}
            FROM read_csv(
                {literal(path)}, columns = {literal(dict.fromkeys(columns, "VARCHAR"))},
                delim = {literal(separator)}, quote = '"', escape = '"', header = false, auto_detect = false,
                null_padding = true, strict_mode = false, parallel = {'"' not in rows}
            )
            WHERE {" AND ".join(tests)}
        """)


def _check_overflow(db: Database, file: _TextFile) -> None:
    for row in db.sql(f"FROM {TABLE} WHERE {_OVERFLOW} IS NOT NULL LIMIT 1").fetchall():
        raise Error(
            f"A line of {file.name} has more cells than its header: {file.show([cell or '' for cell in row])}."
            f" Quote values that hold {file.separator!r}, or use --layout ragged if each line is a basket."
        )
    db.sql(f"ALTER TABLE {TABLE} DROP {_OVERFLOW}")


def _load_table(db: Database, file: _TextFile, place: int | None) -> Loaded:
    header, start = ([], 0) if place is None else (file.sample[place], place + 1)
    passed_over = [f"the title {file.show(cells)}" for cells in file.sample[: place or 0]]
    if header and headers.is_units_row(file.sample[start], file.sample[start + 1 :]):
        passed_over.append(f"the units {file.show(file.sample[start])}")
        start += 1
    rows, names = _rows_text(file, start), _column_names(file, header)
    left_out = [header] if width(header) > 1 else []  # Files joined end to end repeat their header.
    if totals := _totals_row(file, rows):
        passed_over.append(f"the totals {file.show(totals)}")
        left_out.append(totals)
    _create_table(db, rows, file.separator, names, left_out)
    _check_overflow(db, file)
    if headers.has_row_numbers(header, file.sample[start:]):
        passed_over.append("the row numbers in the first column")
        db.sql(f"ALTER TABLE {TABLE} DROP {quote(names[0])}")
    return Loaded(True, file.separator, passed_over)


def _load_text(db: Database, path: Path, how: Format) -> Loaded:
    file = _open_text(path, how)
    place = _header_place(file, how)
    if place is None:
        if _is_headless_table(file, how):
            return _load_table(db, file, None)
        baskets = textfiles.without_row_numbers(list(file.lines()))
        _question_baskets(file, baskets, how)
    else:
        header, below = file.sample[place], file.sample[place + 1 :]
        if not below:
            raise Error(f"{file.name} has one line, {file.show(header)}, and nothing below it.")
        slots = [] if how.ragged is False else headers.item_slots(header, below)
        if not slots and not how.ragged:
            return _load_table(db, file, place)
        baskets = list(islice(file.lines(), place + 1, None))
        if slots:
            baskets = [filled([cells[slot] for slot in slots if slot < len(cells)]) for cells in baskets]
    _load_baskets(db, textfiles.without_row_numbers(baskets))
    return Loaded(separator=file.separator)


def _copy_in(db: Database, content: bytes, name: str, reader: str) -> None:
    """`reader` is a call to one of DuckDB's, with {} for the path."""
    with _temporary_file(content) as path:
        try:
            db.sql(f"CREATE TEMP TABLE {TABLE} AS FROM {reader.format(literal(path))}")
        except Error as error:
            raise Error(f"Cannot read {name}: {str(error).replace(path, name).splitlines()[0]}") from None


def _load_parquet(db: Database, path: Path) -> None:
    if path.suffix.lower() == ".gz":
        _copy_in(db, textfiles.unzip(path.read_bytes(), path.name), path.name, "read_parquet({})")
        return
    exact_path = re.sub(r"[*?[]", r"[\g<0>]", str(path.resolve()))
    db.sql(f"CREATE TEMP VIEW {TABLE} AS FROM read_parquet({literal(exact_path)})")


def _load_json(db: Database, path: Path, how: Format) -> None:
    if not (content := _read_text(path, how).encode()).strip():
        raise Error(f"{path.name} has no data.")
    limit = min(max(len(content), 2**24), 2**32 - 1)  # One object may be the whole file.
    size = f", maximum_object_size = {limit}" if content.lstrip().startswith(b"{") and b"}\n{" not in content else ""
    _copy_in(db, content, path.name, f"read_json({{}}, sample_size = -1{size})")
    table = db.sql(f"FROM {TABLE}")
    types = dict(zip(table.columns, map(str, table.types), strict=True))
    nested = [column for column, kind in types.items() if kind.endswith((")[]", "[][]"))]
    if len(nested) == 1 and len(table) == 1:  # The records are wrapped, as in {"orders": [...]}.
        depth = 2 if types[nested[0]].endswith(")[]") else 1
        records = f"unnest({quote(nested[0])}, max_depth := {depth}){' AS items' if depth == 1 else ''}"
        db.sql(f"CREATE OR REPLACE TEMP TABLE {TABLE} AS SELECT {records} FROM {TABLE}")


def load(db: Database, path: Path, how: Format) -> Loaded:
    try:
        match Path(path.name.lower().removesuffix(".gz")).suffix:
            case ".zip" | ".7z" | ".tar" | ".bz2" | ".xz" | ".zst":
                raise Error(f"{path.name} is an archive. Unpack it first; only gzip is read as it is.")
            case ".duckdb" | ".db":
                raise Error(f"{path.name} is a database. Mine its tables with: dbmine sql {path}")
            case ".parquet" | ".pq":
                _load_parquet(db, path)
            case ".json" | ".jsonl" | ".ndjson":
                _load_json(db, path, how)
            case _:
                return _load_text(db, path, how)
    except OSError as error:
        raise Error(f"Cannot read {path}: {error.strerror}.") from None
    return Loaded()


def spill_folder() -> Path:
    """DuckDB would spill into the working directory, which may be read-only. It makes and removes this one itself."""
    return Path(tempfile.gettempdir(), f"dbmine-{secrets.token_hex(8)}")
