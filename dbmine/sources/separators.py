"""Finds what parts a file's cells. DuckDB's sniffer cannot, as it wants every line to have as many."""

import re
from typing import Any

from dbmine.errors import Error, Unclear

SEPARATORS = ",;\t|"


def check_separator(separator: Any) -> str | None:
    separator = "\t" if separator == r"\t" else separator
    if separator is not None and not (isinstance(separator, str) and len(separator) == 1 and separator not in '"\r\n'):
        raise Error(f"The separator must be one character other than a quote or a line break, not {separator!r}.")
    return separator


def _is_steady(mark: str, lines: list[str]) -> bool:
    """A table has the same number of separators on every line but its title, which commas in its values do not."""
    counts = [line.count(mark) for line in lines]
    usual = max(set(counts), key=counts.count)
    body = counts[counts.index(usual) :]
    return usual > 0 and set(body) == {usual} and len(body) * 2 > len(counts)


def _is_spaced(lines: list[str], name: str) -> bool:
    """The FIMI format: numbers between spaces, perhaps below a title that holds some other separator."""
    bare_numbers = sum(bool(re.fullmatch(r"[\d ]+", line)) for line in lines)
    marked = sum(any(mark in line for mark in SEPARATORS) for line in lines)
    if marked == 0:
        return name.lower().endswith((".dat", ".dat.gz")) or bare_numbers * 2 > len(lines)
    return marked <= 2 < bare_numbers == len(lines) - marked and any(" " in line for line in lines[2:])


def find_separator(head: str, name: str) -> str:
    """The separator that the most lines have, if it is clearly ahead or alone makes a table."""
    lines = [line.strip(" ") for line in re.sub(r'"[^"\n]*"', "x", head).split("\n") if line.strip()]
    if _is_spaced(lines, name):
        return " "
    lines_with = {mark: sum(mark in line for line in lines) for mark in SEPARATORS}
    best, rival = sorted(SEPARATORS, key=lines_with.__getitem__, reverse=True)[:2]
    if lines_with[rival] * 2 <= lines_with[best]:
        return best
    steady = [mark for mark in (best, rival) if _is_steady(mark, lines)]
    if len(steady) == 1 or (steady and lines_with[best] > lines_with[rival]):
        return steady[0]
    readings = {f"cells are parted by {mark!r}": ["--separator", mark.replace("\t", r"\t")] for mark in (best, rival)}
    raise Unclear(f"The lines of {name} hold both {best!r} and {rival!r}.", readings)
