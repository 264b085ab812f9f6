"""Turns a user's file into a query, with its values as they were typed."""

from codecs import BOM_UTF8
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from dbmine.cli.files import headers
from dbmine.cli.files.headers import width
from dbmine.database import Database
from dbmine.errors import Error, Unclear, nearest
from dbmine.runtime.sqltext import commas, literal, quote
from dbmine.sources import decoding, formats
from dbmine.sources.textfiles import TextFile

_JSON = "sample_size = -1, compression = 'uncompressed', hive_partitioning = false"
SPARE_CELLS = 3  # Past the last column, to catch what a stray separator pushes out.
TABLE = "input"
ROW_NUMBERS = "the row numbers in the first column"


class Format(NamedTuple):
    separator: str | None = None
    encoding: str = "utf-8"
    skip: int | None = None
    header: bool | None = None
    ragged: bool | None = None
    sheet: str | None = None
    has_lists: bool = False  # Whether the user has said that a cell lists the items.


class Reading(NamedTuple):
    query: str
    separator: str | None = None  # Of a text file, whose every value is VARCHAR.
    passed_over: tuple[str, ...] = ()


def _show(file: TextFile, cells: list[str]) -> str:
    return repr(file.separator.join(cells[: width(cells)]))


def _header_place(file: TextFile, how: Format) -> int | None:
    if how.header is False:
        return None
    if how.header and how.skip is not None:
        return 0
    place = headers.find_header(file.sample) if how.header or file.separator != " " else None
    if place is not None and (not how.ragged or headers.item_slots(file.sample[place], file.sample[place + 1 :])):
        return place
    return 0 if how.header or how.ragged is False else None


def _read_headless(file: TextFile, how: Format) -> Reading:
    """Stop where the lines might be a table's rows, or the first might be a title."""
    lines, may_be_table = file.sample, how.ragged is None and file.separator != " "
    if how.ragged is False or (may_be_table and how.header is False and len(set(map(len, lines))) == 1):
        return _read_table(file, [], ())
    widths = set(map(width, lines))
    if may_be_table and len(widths) == 1 and max(widths) > 1 and len(lines) > 5:
        readings = {
            "each line is a basket": ["--layout", "ragged"],
            "the first line names the columns": ["--header"],
            "it is a table with no header": ["--no-header"],
        }
        raise Unclear(f"Every line of {file.name} has {max(widths)} cells, but none looks like a header.", readings)
    if how.skip is None and how.header is None and max(widths) > 1 and headers.may_be_title(lines):
        readings = {
            "it is a title": ["--skip", str(file.below(1).skip)],
            "it is a basket": ["--skip", "0"],
            "it names the columns": ["--header", *["--layout", "ragged"] * (width(lines[0]) < max(widths))],
        }
        raise Unclear(f"The first line of {file.name}, {_show(file, lines[0])}, shares no item with another.", readings)
    return Reading(file.baskets(), file.separator, (ROW_NUMBERS,) * file.is_numbered)


def _read_table(body: TextFile, header: list[str], passed_over: tuple[str, ...]) -> Reading:
    if header and headers.is_units_row(body.sample[0], body.sample[1:]):
        body, passed_over = body.below(1), (*passed_over, f"the units {_show(body, body.sample[0])}")
    names = [name or str(place + 1) for place, name in enumerate(header[: width(header)])]
    names = names or [str(place + 1) for place in range(max(map(width, body.sample)))]
    if repeated := [name for name, count in Counter(map(str.lower, names)).items() if count > 1]:
        raise Error(f"Two columns of {body.name} are named {repeated[0]!r}. Rename one, or use --no-header --skip 1.")
    cells = [f"c{place}" for place in range(len(names) + SPARE_CELLS)]
    columns = [f"{cell} AS {quote(name)}" for cell, name in zip(cells, names, strict=False)]
    left_out: headers.Lines = [[], header] if width(header) > 1 else [[]]  # Files joined end to end repeat it.
    if headers.is_totals_row(totals := body.last_line, body.sample[:-1]):
        left_out, passed_over = [*left_out, totals], (*passed_over, f"the totals {_show(body, totals)}")
    if headers.has_row_numbers(header, body.sample):
        columns, passed_over = columns[1:], (*passed_over, ROW_NUMBERS)
    overflow = f"""error({literal(f"A line of {body.name} has more cells than its header: ")}
        || concat_ws({literal(body.separator)}, {commas(cells)})
        || '. Quote values that hold the separator, or use --layout ragged if each line is a basket.')"""
    tests = [f"WHEN coalesce({commas(cells[len(names) :])}) NOT NULL THEN {overflow}"]
    for line in left_out:
        texts = (literal(text or None) for text in [*line, *[""] * len(names)][: len(names)])
        same = " AND ".join(f"{cell} IS NOT DISTINCT FROM {text}" for cell, text in zip(cells, texts, strict=False))
        tests.append(f"WHEN {same} THEN false")
    query = f"SELECT {commas(columns)} FROM ({body.rows(len(cells))}) WHERE CASE {' '.join(tests)} ELSE true END"
    return Reading(query, body.separator, passed_over)


def _read_text(file: TextFile, how: Format) -> Reading:
    if not file.sample:
        raise Error(f"{file.name} has no data{' below the lines that --skip passes over' if how.skip else ''}.")
    header, body = file.sample[0], file.below(1)
    if how.header is not False and body.is_numbered and {len(header) + 1} == set(map(len, body.sample)):
        return _read_table(body, ["", *header], ())  # R gives its row numbers no heading.
    if all(width(cells) == 1 and cells[0].startswith("[") for cells in file.sample):
        return _read_table(file, [], ())  # Lists as Python prints them, with no header.
    if (place := _header_place(file, how)) is None:
        return _read_headless(file, how)
    header, body = file.sample[place], file.below(place + 1)
    if not body.sample:
        raise Error(f"{file.name} has one line, {_show(file, header)}, and nothing below it.")
    titles = tuple(f"the title {_show(file, cells)}" for cells in file.sample[:place])
    slots = [] if how.ragged is False else headers.item_slots(header, body.sample)
    if slots or how.ragged:
        return Reading(body.baskets(slots), file.separator, titles)
    return _read_table(body, header, titles)


def _cell(value: Any) -> Any:
    """A workbook holds every number as a float, so the code 71053 would come out as 71053.0."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _sheet_text(path: Path, sheet: str | None, skip: int) -> str:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(path)
        names = [name for name in book.sheet_names if sheet is None or name.casefold() == sheet.casefold()]
        filled = {name: cells for name in names if (cells := book.get_sheet_by_name(name)).height}
    except CalamineError as error:
        raise Error(f"Cannot read {path.name}: {error}") from None
    if not names:
        raise Error(f"{path.name} has no sheet {sheet!r}.{nearest(sheet or '', book.sheet_names)}")
    if len(filled) > 1:
        raise Unclear(f"{path.name} has several sheets.", {f"the sheet {name}": ["--sheet", name] for name in filled})
    rows = [list(map(_cell, row)) for cells in filled.values() for row in cells.to_python(skip_empty_area=False)]
    text = formats.as_csv(rows[skip:])
    # The cells of a single column may be whole lines, with a separator of their own.
    return text if any(cells.width > 1 for cells in filled.values()) else text.partition("\n")[2]


def _read_json(db: Database, path: Path, skip: int, folder: Path) -> str:
    if skip or next(decoding.blocks(path), b"").startswith((BOM_UTF8, b"```")):
        text = path.read_text("utf-8-sig").split("\n", skip)[-1]
        path = decoding.saved([formats.without_fences(text)], folder)
    head, size = next(decoding.blocks(path, "utf-8-sig"), ""), min(max(path.stat().st_size, 2**24), 2**32 - 1)
    may_be_one_object = head.lstrip().startswith("{") and "}\n{" not in head.replace("\r", "")
    limit = f", maximum_object_size = {size}" * may_be_one_object
    table = db.sql(query := f"FROM read_json({decoding.exact_path(path)}, {_JSON}{limit})")
    types = dict(zip(table.columns, map(str, table.types), strict=True))
    nested = [column for column, kind in types.items() if kind.endswith((")[]", "[][]"))]
    if len(nested) != 1 or len(table) != 1:
        return query
    is_records = types[nested[0]].endswith(")[]")  # They are wrapped, as in {"orders": [...]}.
    return f"SELECT unnest({quote(nested[0])}{', max_depth := 2)' if is_records else ') AS items'} {query}"


def read(db: Database, path: Path, how: Format, folder: Path) -> Reading:
    """`folder` takes any copies, and must outlive the query."""
    name, kind, skip = path.name, Path(path.name.lower().removesuffix(".gz")).suffix, how.skip or 0
    if kind in (".zip", ".7z", ".tar", ".bz2", ".xz", ".zst"):
        raise Error(f"{name} is an archive. Unpack it first; only gzip is read as it is.")
    if kind in (".duckdb", ".db"):
        raise Error(f"{name} is a database. Mine its tables with: dbmine sql {path}")
    if kind in (".parquet", ".pq"):
        return Reading(f"FROM read_parquet({decoding.exact_path(decoding.unpacked(path, name, folder))})")
    if kind in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        path, skip = decoding.saved([_sheet_text(path, how.sheet, skip)], folder), 0
        how = how._replace(encoding="utf-8")
    path = decoding.as_utf8(path, name, how.encoding, folder)
    if kind in (".json", ".jsonl", ".ndjson"):
        if not any(map(bytes.strip, decoding.blocks(path))):
            raise Error(f"{name} has no data.")
        return Reading(_read_json(db, path, skip, folder))
    file = TextFile.open(path, name, folder, how.separator, skip, how.has_lists)
    found = _read_text(file, how)
    comments = [f"{file.comments} comment line{'s' * (file.comments > 1)}"] * bool(file.comments)
    return found._replace(passed_over=(*comments, *found.passed_over))
