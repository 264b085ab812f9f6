"""Delimited text files, as people save them."""

import csv
import gzip
import io
import re
import zlib

from dbmine.errors import Error

SEPARATORS = ",;\t|"
SAMPLE_LINES = 2000


def decode(content: bytes, name: str, encoding: str, setting: str) -> str:
    """`setting` shows the user how to give an encoding, with {} for its name."""
    advice = (
        f"{name} is not {encoding} text. Name its encoding, such as {setting.format('cp1252')} for Western Windows"
        f" and Latin-1 files, or {setting.format('utf-16')}."
    )
    try:
        text = (gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content).decode(encoding)
    except (OSError, EOFError, zlib.error) as error:
        raise Error(f"{name} is a damaged gzip file: {error}") from None
    except LookupError:
        raise Error(f"There is no text encoding named {encoding!r}.") from None
    except UnicodeError:
        raise Error(advice) from None
    if "\0" in text:
        raise Error(advice)
    return text.removeprefix("\ufeff")


def find_separator(text: str, name: str, setting: str) -> str:
    """The separator that the most lines have, if it is clearly ahead. Lines of bare numbers are split at spaces."""
    sample = re.sub(r'"[^"]*"', "x", text[: 200 * SAMPLE_LINES]).splitlines()[:SAMPLE_LINES]
    ranked = sorted(((sum(mark in line for line in sample), mark) for mark in SEPARATORS), reverse=True)
    (lines, best), (rival_lines, rival) = ranked[:2]
    if lines == 0:
        is_fimi = re.search(r"\.dat(\.gz)?$", name.lower()) or all(re.fullmatch(r"[\d ]*", line) for line in sample)
        return " " if is_fimi else next((mark for mark in SEPARATORS if mark in text), ",")
    if rival_lines * 2 <= lines:
        return best
    # A table has the same number of separators on nearly every line, which commas inside its values do not.
    steady = [mark for mark in (best, rival) if _is_steady([line.count(mark) for line in sample if line.strip()])]
    if len(steady) == 1:
        return steady[0]
    shown = [setting.format(mark.replace("\t", r"\t")) for mark in (best, rival)]
    raise Error(f"The lines of {name} hold both {best!r} and {rival!r}. Say which separates: {' or '.join(shown)}.")


def _is_steady(counts: list[int]) -> bool:
    usual = max(set(counts), key=counts.count)
    return usual > 0 and counts[0] in (0, usual) and counts.count(usual) >= len(counts) - min(2, len(counts) // 4)


def split_lines(text: str, name: str, separator: str | None, setting: str) -> list[list[str]]:
    """Each line's cells, trimmed. Lines with nothing in them are left out."""
    if hint := re.match(r'"?sep=(.)"?\s*?[\r\n]+', text):  # Excel's way to name the separator.
        text, separator = text[hint.end() :], separator or hint[1]
    separator = separator or find_separator(text, name, setting)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    lines, last = [], 0
    try:
        for line in reader:
            if reader.line_num > last + 1 and _swallows_lines(line, separator):
                raise Error(f"Line {last + 1} of {name} opens a quote that it does not close.")
            cells, last = [cell.strip() for cell in line], reader.line_num
            if any(cells):
                lines.append(cells)
    except csv.Error as error:
        raise Error(f"Line {last + 1} of {name} cannot be read: {error}. Is a quote left open?") from None
    return lines


def _swallows_lines(cells: list[str], separator: str) -> bool:
    """A cell may hold a line break, but one that runs to the end of a line or over several rows is a stray quote."""
    return any(cell.endswith(("\n", "\r")) or (cell.count(separator) > 1 and "\n" in cell) for cell in cells)
