"""Delimited text, as people save it. Python looks at the first lines, and DuckDB's read_csv reads them all."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, tee
from pathlib import Path
from typing import Self

import pyarrow.compute as pc

from dbmine.errors import Error
from dbmine.runtime.sqltext import commas, literal
from dbmine.sources import formats
from dbmine.sources.decoding import blocks, exact_path, saved
from dbmine.sources.separators import find_separator

SAMPLE_LINES = 2000
LONGEST_LINE = 32_000_000
_UNIT = "\x1f"  # Parts the cells of a mended copy, which then needs no quotes.
_HINT = r'"?sep=(.)"?[ ,;\t]*\n'  # How Excel names the separator.
_WIDE_SPACE = "[\x85\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"


def _comments(head: str) -> str:
    """The comments and blank lines at the top. Keys such as #1001 and items such as #sale are data."""
    for comment in (r"#(?!\d).*|(?:%|//)(?: .*)?", r"(?:#+|%|//)(?: .*)?"):
        rest = re.sub(rf"\A(?:(?:{comment})?\n)*", "", head)
        if rest and not re.search(r"(?m)^#[^\d ]", rest):
            break
    return head.removesuffix(rest)


def counts_up(cells: list[str]) -> bool:
    """Whether they are 0, 1, 2 and so on, or 1, 2, 3."""
    return any(cells == [str(first + place) for place in range(len(cells))] for first in (0, 1))


def _has_odd_space(block: bytes) -> bool:
    """Padding that Python trims, and `_trimmed` does not."""
    if any(mark in block for mark in b"\v\f\x1c\x1d\x1e\x1f"):
        return True
    return not block.isascii() and pc.match_substring_regex(block.decode(), _WIDE_SPACE).as_py()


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
    comments: int = 0  # Among the skipped lines.

    @classmethod
    def open(
        cls, path: Path, name: str, folder: Path, separator: str | None, skip: int = 0, as_is: bool = False
    ) -> Self:
        """`as_is` keeps whole lines in quotes as single cells."""
        file = cls(path, name, folder, separator or "", skip)
        head = "".join(islice(file._text(), SAMPLE_LINES))
        if convert := formats.converter(head, as_is):
            return cls.open(saved([convert("".join(file._text()))], folder), name, folder, separator, as_is=True)
        if hint := re.match(_HINT, head):
            head, separator, skip = head[hint.end() :], separator or hint[1], skip + 1
        above = _comments(head)
        below = head.removeprefix(above)
        separator, comments = separator or find_separator(below, name), above.splitlines()
        if comments and comments[-1].count(separator) == below.partition("\n")[0].count(separator) > 0:
            comments = comments if separator == " " else comments[:-1]  # It may be a header, such as "# Order,Item".
        return replace(file, separator=separator, skip=skip + len(comments), comments=sum(map(bool, comments)))

    def _text(self) -> Iterator[str]:
        with self.path.open(encoding="utf-8-sig") as file:
            yield from islice(file, self.skip, None)

    def _lines(self) -> Iterator[tuple[list[str], int]]:
        """Each line's cells, trimmed, and the line's number. Lines with nothing in them are left out."""
        text, again = tee(self._text())
        reader, last = csv.reader(text, delimiter=self.separator, skipinitialspace=True), self.skip
        try:
            for cells in reader:
                raw = list(islice(again, self.skip + reader.line_num - last))
                if len(raw) > 1 or (cells and cells[-1].endswith("\n")):  # Only a well-quoted cell may span lines.
                    list(csv.reader(raw, delimiter=self.separator, skipinitialspace=True, strict=True))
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
    def is_numbered(self) -> bool:
        """Whether the lines start 0, 1, 2 or 1, 2, 3. Between spaces, those would be items."""
        firsts = [cells[0] for cells in self.sample]
        has_more = any(cells[1:] for cells in self.sample)
        return counts_up(firsts) and len(firsts) > 5 and self.separator != " " and has_more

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
            skip = {self.skip}, header = false, auto_detect = false, null_padding = true, strict_mode = false,
            compression = 'none', hive_partitioning = false,
            max_line_size = {LONGEST_LINE}, buffer_size = {LONGEST_LINE}
        )"""

    def rows(self, columns: int) -> str:
        """A query for the columns c0, c1 and so on. DuckDB would lose rows to a quote that wraps no whole cell."""
        mark = rf"\r\n\x{{{ord(self.separator):x}}}"
        cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"{mark}]*)'
        pattern, is_plain, has_spaces = f"^{cell}(?:[{mark}]{cell})*$", self.separator != " ", False
        for block in blocks(self.path):
            is_plain &= b'"' not in block or pc.match_substring_regex(block.decode("utf-8-sig"), pattern).as_py()
            is_plain &= not _has_odd_space(block)
            has_spaces |= b" " in block or b"\t" in block
        file, trim = self if is_plain else self._mended(), _trimmed if is_plain and has_spaces else str
        cells = commas(f"{trim(f'c{place}')} AS c{place}" for place in range(columns))
        return f"SELECT {cells} FROM " + file._read_csv(columns, literal(file.separator), '"' * is_plain)

    def baskets(self, places: list[int] | None = None) -> str:
        """A query for each line's `items`: the cells at these places, or else all but any row number."""
        odd = (b'"' in block or _has_odd_space(block) for block in blocks(self.path))
        file = self._mended() if any(odd) else self
        cells = f"list_transform(string_split(c0, {literal(file.separator)}), lambda cell: {_trimmed('cell')})"
        chosen = "cells[2:]" if self.is_numbered else "cells"
        chosen = f"list_select(cells, {[place + 1 for place in places]})" if places else chosen
        return f"""SELECT list_filter({chosen}, lambda cell: cell NOT NULL) AS items
            FROM (SELECT {cells} AS cells FROM {file._read_csv(1, "chr(0)", "")}) WHERE list_count(cells) > 0"""
