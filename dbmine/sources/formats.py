"""Files of baskets that are not plain delimited text, turned into it."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from dbmine.errors import Error
from dbmine.sources.separators import SEPARATORS


def as_csv(rows: Iterable[Sequence[Any]]) -> str:
    """With a first line that names the separator, as Excel writes it."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return "sep=,\n" + text.getvalue()


def _from_spmf(text: str) -> str:
    """Lines of numbers, which @ITEM lines may name. Utilities, which follow a colon, are left out."""
    if re.search(r"(?m) -2 *$", text):
        raise Error("This is an SPMF file of sequences, in which -1 ends each basket. dbmine does not mine sequences.")
    names = dict(re.findall(r"(?m)^@ITEM=(\d+)=(.*)$", text))
    lines = (line.partition(":")[0].split() for line in text.splitlines() if not line.startswith(("@", "#", "%")))
    return as_csv([names.get(item, item) for item in line] for line in lines)


def _arff_cells(line: str) -> list[str]:
    cells = re.findall(r"""(?:^|,)\s*('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^,]*)\s*""", line)
    return list(map(_unquoted, cells))


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    return re.sub(r"\\(.)", r"\1", cell[1:-1]) if cell.startswith(("'", '"')) else "" if cell == "?" else cell


def _from_arff(text: str) -> str:
    """A sparse row leaves out each attribute that is 0, or has its first value."""
    head, *data = re.split(r"(?im)^\s*@data\s*$", text, maxsplit=1)
    attributes = re.findall(r"""(?im)^\s*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(.*)$""", head)
    defaults = [_arff_cells(kind.strip("{} \t"))[0] if kind.startswith("{") else "0" for _, kind in attributes]
    rows = [[_unquoted(name) for name, _ in attributes]]
    for line in map(str.strip, "".join(data).splitlines()):
        if line.startswith("{"):
            given = dict(re.findall(r"""(\d+)\s+('[^']*'|"[^"]*"|[^,}]*)""", line))
            rows.append([_unquoted(given.get(str(place), default)) for place, default in enumerate(defaults)])
        elif line and not line.startswith("%"):
            rows.append(_arff_cells(line))
    return as_csv(rows)


def without_fences(text: str) -> str:
    return re.sub(r"(?m)^```.*", "", text)


def converter(head: str, as_is: bool) -> Callable[[str], str] | None:
    """What turns a file that starts so into delimited text, unless it is that already."""
    if head.startswith("```"):
        return without_fences
    if re.match(r"(?i)(\s|%.*\n)*@relation\s", head):
        return _from_arff
    if re.match(r"(\s|[#%].*\n)*(@ITEM=|@CONVERTED_FROM|[\d ]+:[\d.]+:[\d.]+( [\d.]+)+ *\n|(-?\d+ )+-1 -2 *\n)", head):
        return _from_spmf
    return None if as_is or not _has_quoted_lines(head) else lambda text: text.replace('"', "")


def _has_quoted_lines(head: str) -> bool:
    """Whether each whole line was saved as one cell, with no header to make that a column of lists."""
    first, *others = (re.split(f"[{SEPARATORS}]", line) for line in head.replace('"', "").strip("\n").split("\n"))
    is_header = len(first) == 1 and not any(first[0] in cells for cells in others)
    is_one_column = re.fullmatch(rf'(?:(?:"[^"\[\n][^"\n]*"|[^"\n{SEPARATORS}]*)\n)+', head.rstrip("\n") + "\n")
    return bool(is_one_column) and '"' in head and not is_header and any(len(cells) > 1 for cells in others)
