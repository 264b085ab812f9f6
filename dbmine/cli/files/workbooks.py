"""A sheet of a workbook, as delimited text."""

from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from dbmine.errors import Error, Unclear, nearest
from dbmine.sources.formats import as_csv


def _cell(value: Any) -> Any:
    """A workbook holds every number as a float, so the code 71053 would come out as 71053.0."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def read_sheet(path: Path, sheet: str | None) -> str:
    try:
        book = CalamineWorkbook.from_path(path)
        names = [name for name in book.sheet_names if sheet is None or name.casefold() == sheet.casefold()]
        if not names:
            raise Error(f"{path.name} has no sheet {sheet!r}.{nearest(sheet or '', book.sheet_names)}")
        filled = {name: cells for name in names if (cells := book.get_sheet_by_name(name)).height}
    except CalamineError as error:
        raise Error(f"Cannot read {path.name}: {error}") from None
    if len(filled) > 1:
        raise Unclear(f"{path.name} has several sheets.", {f"the sheet {name}": ["--sheet", name] for name in filled})
    return as_csv(list(map(_cell, row)) for cells in filled.values() for row in cells.to_python())
