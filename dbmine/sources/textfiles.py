"""Delimited text files, as people save them."""

import csv
import gzip
import io
import re
import unicodedata
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import Any

from dbmine.errors import Error
from dbmine.sources.formats import from_arff, from_spmf

SEPARATORS = ",;\t|"
SAMPLE_LINES = 2000


def unzip(content: bytes, name: str) -> bytes:
    try:
        return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
    except (OSError, EOFError, zlib.error) as error:
        raise Error(f"{name} is a damaged gzip file: {error}") from None


def decode(content: bytes, name: str, encoding: str, setting: str) -> str:
    """`setting` shows the user how to give an encoding, with {} for its name."""
    advice = (
        f"{name} is not {encoding} text. Any encoding can be named, such as {setting.format('cp1252')} for Western"
        f" Europe, {setting.format('gbk')} for Chinese, {setting.format('cp932')} for Japanese,"
        f" {setting.format('cp1251')} for Russian, or {setting.format('utf-16')}."
    )
    try:
        text = io.TextIOWrapper(io.BytesIO(unzip(content, name)), encoding).read()
    except LookupError:
        raise Error(f"There is no text encoding named {encoding!r}.") from None
    except UnicodeError:
        raise Error(advice) from None
    if "\0" in text:
        raise Error(advice)
    # A separate accent or a no-break space would make a second item that looks like the first.
    return unicodedata.normalize("NFC", text.removeprefix("\ufeff")).replace("\u00a0", " ")


def plain_lines(text: str) -> str:
    """The text as delimited lines. Comments at the top become blank lines, to keep line numbers right."""
    if text.startswith("```"):
        text = re.sub(r"(?m)^```\w*$", "", text)
    if re.match(r"(?i)(\s|%.*\n)*@relation\s", text):
        return from_arff(text)
    if re.match(r"(\s|[#%].*\n)*(@ITEM=|@CONVERTED_FROM|[\d ]+:[\d.]+:[\d.]+( [\d.]+)+ *\n|(-?\d+ )+-1 -2 *\n)", text):
        return from_spmf(text)
    # A header may start with "# of items", and a key with #1001.
    comments = re.match(r"(?:(?:(?:#+|%|//)(?: (?!of )[^\n]*)?)?\n)*", text)
    assert comments
    text = "\n" * comments[0].count("\n") + text[comments.end() :]
    if re.fullmatch(r'(?:"[^"\n]*"|\n)+', text) and '""' not in text:  # Each whole line was saved as one cell.
        first, *others = text.replace('"', "").strip("\n").split("\n", SAMPLE_LINES)
        is_header = not any(mark in first for mark in SEPARATORS) and not any(first in line for line in others)
        if not is_header and any(mark in line for line in others for mark in SEPARATORS):
            return text.replace('"', "")
    return text


def check_separator(separator: Any) -> str | None:
    separator = "\t" if separator == r"\t" else separator
    if separator is not None and not (isinstance(separator, str) and len(separator) == 1 and separator not in '"\r\n'):
        raise Error(f"The separator must be one character other than a quote or a line break, not {separator!r}.")
    return separator


def _sample_lines(text: str) -> list[str]:
    """The first whole lines with something in them, with quoted cells masked."""
    head = re.sub(r'"[^"\n]*"', "x", text.lstrip("\n")[: 200 * SAMPLE_LINES])
    lines = head.split("\n")[: min(SAMPLE_LINES, head.count("\n") or 1)]
    return [line.strip(" ") for line in lines if line.strip()]


def _is_steady(mark: str, sample: list[str]) -> bool:
    """A table has the same number of separators on every line but its title, which commas in its values do not."""
    counts = [line.count(mark) for line in sample]
    usual = max(set(counts), key=counts.count)
    body = counts[counts.index(usual) :]
    return usual > 0 and set(body) == {usual} and len(body) * 2 > len(counts)


def _is_spaced(sample: list[str], name: str) -> bool:
    """The FIMI format: numbers between spaces, perhaps below a title that holds some other separator."""
    bare_numbers = sum(bool(re.fullmatch(r"[\d ]+", line)) for line in sample)
    marked = sum(any(mark in line for mark in SEPARATORS) for line in sample)
    if marked == 0:
        return name.lower().endswith((".dat", ".dat.gz")) or bare_numbers * 2 > len(sample)
    return marked <= 2 < bare_numbers == len(sample) - marked and any(" " in line for line in sample[2:])


def _find_separator(text: str, name: str, setting: str) -> str:
    """The separator that the most lines have, if it is clearly ahead or alone makes a table."""
    sample = _sample_lines(text)
    if _is_spaced(sample, name):
        return " "
    lines_with = {mark: sum(mark in line for line in sample) for mark in SEPARATORS}
    best, rival = sorted(SEPARATORS, key=lines_with.__getitem__, reverse=True)[:2]
    if lines_with[best] == 0:
        return next((mark for mark in SEPARATORS if mark in text), ",")
    if lines_with[rival] * 2 <= lines_with[best]:
        return best
    steady = [mark for mark in (best, rival) if _is_steady(mark, sample)]
    if len(steady) == 1 or (steady and lines_with[best] > lines_with[rival]):
        return steady[0]
    shown = [setting.format(mark.replace("\t", r"\t")) for mark in (best, rival)]
    raise Error(f"The lines of {name} hold both {best!r} and {rival!r}. Say which separates: {' or '.join(shown)}.")


def settle_separator(text: str, name: str, separator: str | None, setting: str) -> tuple[str, str]:
    """The text, with any line in which Excel names the separator left blank, and the separator."""
    if hint := re.match(r'"?sep=(.)"?[ ,;\t]*(?=\n)', text):
        return text[hint.end() :], separator or hint[1]
    return text, separator or _find_separator(text, name, setting)


def has_loose_quotes(text: str, separator: str) -> bool:
    """Whether any quote does something other than wrap a whole cell on one line."""
    inside = f"[^{re.escape(separator)}\n]"
    return '"' in text and '"' in re.sub(rf'"(?<!{inside}")[^"\n]*(?:""[^"\n]*)*"(?!{inside})', "", text)


def _swallows_lines(cells: list[str], separator: str) -> bool:
    """A cell may hold a line break, but one that runs to the end of a line or over several rows is a stray quote."""
    return any(cell.endswith("\n") or (cell.count(separator) > 1 and "\n" in cell) for cell in cells)


def read_lines(text: str, name: str, separator: str) -> Iterator[tuple[list[str], int]]:
    """Each line's cells, trimmed, and the line's number. Lines with nothing in them are left out."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    last = 0
    try:
        for line in reader:
            if (reader.line_num > last + 1 or (line and line[-1].endswith("\n"))) and _swallows_lines(line, separator):
                raise Error(f"Line {last + 1} of {name} opens a quote that it does not close.")
            cells, last = list(map(str.strip, line)), reader.line_num
            if any(cells):
                yield cells, last
    except csv.Error as error:
        raise Error(f"Line {last + 1} of {name} cannot be read: {error}. Is a quote left open?") from None


def counts_up(cells: list[str]) -> bool:
    """Whether these are row numbers."""
    return len(cells) > 5 and any(cells == list(map(str, range(first, first + len(cells)))) for first in (0, 1))


def without_row_numbers(lines: list[list[str]]) -> list[list[str]]:
    is_numbered = counts_up([cells[0] for cells in lines if cells]) and any(len(cells) > 1 for cells in lines)
    return [cells[1:] for cells in lines] if is_numbered else lines


def as_item_lists(lines: list[list[str]]) -> Any:
    """An Arrow list per line, without the empty cells."""
    import numpy as np
    import pyarrow as pa

    starts = np.cumsum([0, *(len(line) - line.count("") for line in lines)])
    return pa.LargeListArray.from_arrays(
        starts, pa.array(list(filter(None, chain.from_iterable(lines))), pa.large_string())
    )
