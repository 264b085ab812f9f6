"""Delimited text, as people save it. Python looks at the first lines, and DuckDB's read_csv reads them all."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Self

import pyarrow.compute as pc

from dbmine.errors import Error
from dbmine.runtime.sqltext import commas, literal
from dbmine.sources import formats
from dbmine.sources.decoding import blocks, exact_path, saved
from dbmine.sources.separators import find_separator

SAMPLE_LINES = 2000
_UNIT = "\x1f"  # Parts the cells of a mended copy, which then needs no quotes.
# Comments, and the line in which Excel names the separator. A header may start with "# of items", and a key with #1001.
_PREAMBLE = r'(?:"?sep=(.)"?[ ,;\t]*\n|(?:(?:#+|%|//)(?: (?!of ).*)?)?\n)*'


def _trimmed(cell: str) -> str:
    """DuckDB's trim is slow enough to be worth asking first."""
    is_padded = f"ascii({cell}) IN (0, 9, 32) OR suffix({cell}, ' ') OR suffix({cell}, '\t')"
    return f"CASE WHEN {is_padded} THEN nullif(trim({cell}, ' \t'), '') ELSE {cell} END"


@dataclass(frozen=True)
class TextFile:
    path: Path  # As decoding.as_utf8 gives it.
    name: str
    folder: Path  # For copies. It must outlive any query on the file.
    separator: str
    skip: int = 0

    @classmethod
    def open(cls, path: Path, name: str, folder: Path, separator: str | None, skip: int = 0) -> Self:
        file = cls(path, name, folder, separator or "", skip)
        head = "".join(islice(file._text(), SAMPLE_LINES))
        if convert := formats.converter(head):
            return cls.open(saved([convert("".join(file._text()))], folder), name, folder, separator)
        preamble = re.match(_PREAMBLE, head)
        assert preamble
        separator = separator or preamble[1] or find_separator(head[preamble.end() :], name)
        return replace(file, separator=separator, skip=skip + preamble[0].count("\n"))

    def _text(self) -> Iterator[str]:
        with self.path.open(encoding="utf-8-sig") as file:
            yield from islice(file, self.skip, None)

    def _lines(self) -> Iterator[tuple[list[str], int]]:
        """Each line's cells, trimmed, and the line's number. Lines with nothing in them are left out."""
        reader, last = csv.reader(self._text(), delimiter=self.separator, skipinitialspace=True), self.skip
        try:
            for cells in reader:
                # A cell may hold a line break, but one that runs to a line's end or over rows is a stray quote.
                if any(cell[-1] == "\n" or cell.count(self.separator) > 1 for cell in cells if "\n" in cell):
                    raise csv.Error("it opens a quote that it does not close")
                cells = [cell.strip().replace("\n", " ").replace(_UNIT, " ") for cell in cells]
                last = self.skip + reader.line_num
                if any(cells):
                    yield cells, last
        except csv.Error as error:
            raise Error(f"Line {last + 1} of {self.name} cannot be read: {error}. Is a quote left open?") from None

    @cached_property
    def sample(self) -> list[list[str]]:
        return [cells for cells, _ in islice(self._lines(), SAMPLE_LINES)]

    @property
    def last_line(self) -> list[str]:
        with self.path.open("rb") as file:
            file.seek(max(self.path.stat().st_size - (1 << 16), 0))
            tail = file.read().decode(errors="ignore").rstrip(f"\r\n {self.separator}").rpartition("\n")[2]
        return [cell.strip() for cell in next(csv.reader([tail], delimiter=self.separator), [])]

    def below(self, lines: int) -> Self:
        """What follows this many lines of the sample."""
        return replace(self, skip=max((number for _, number in islice(self._lines(), lines)), default=self.skip))

    def _mended(self) -> Self:
        lines = (_UNIT.join(cells) + "\n" for cells, _ in self._lines())
        return replace(self, path=saved(lines, self.folder), separator=_UNIT, skip=0)

    def _read_csv(self, columns: int, separator: str, quote: str) -> str:
        names = literal({f"c{place}": "VARCHAR" for place in range(columns)})
        return f"""read_csv(
            {exact_path(self.path)}, columns = {names}, delim = {separator}, quote = '{quote}', escape = '{quote}',
            skip = {self.skip}, header = false, auto_detect = false, null_padding = true, strict_mode = false
        )"""

    def rows(self, columns: int) -> str:
        """A query for the columns c0, c1 and so on. DuckDB would lose rows to a quote that wraps no whole cell."""
        mark = rf"\r\n\x{{{ord(self.separator):x}}}"
        cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"{mark}]*)'
        pattern, is_plain, has_spaces = f"^{cell}(?:[{mark}]{cell})*$", self.separator != " ", False
        for block in blocks(self.path):
            is_plain &= b'"' not in block or pc.match_substring_regex(block.decode("utf-8-sig"), pattern).as_py()
            has_spaces |= b" " in block or b"\t" in block
        file, trim = self if is_plain else self._mended(), _trimmed if is_plain and has_spaces else str
        cells = commas(f"{trim(f'c{place}')} AS c{place}" for place in range(columns))
        return f"SELECT {cells} FROM " + file._read_csv(columns, literal(file.separator), '"' * is_plain)

    def baskets(self, places: list[int] | None = None) -> str:
        """A query for each line's `items`: the cells at these places, or else all but any row number."""
        file = self._mended() if any(b'"' in block for block in blocks(self.path)) else self
        cells = f"list_transform(string_split(c0, {literal(file.separator)}), lambda cell: {_trimmed('cell')})"
        is_numbered = _counts_up([line[0] for line in self.sample]) and any(line[1:] for line in self.sample)
        chosen = f"list_select(cells, {[place + 1 for place in places]})" if places else "cells" + "[2:]" * is_numbered
        return f"""SELECT list_filter({chosen}, lambda cell: cell NOT NULL) AS items
            FROM (SELECT {cells} AS cells FROM {file._read_csv(1, "chr(0)", "")}) WHERE list_count(cells) > 0"""


def _counts_up(cells: list[str]) -> bool:
    return len(cells) > 5 and any(cells == list(map(str, range(first, first + len(cells)))) for first in (0, 1))
