"""Tells a header from a title, a basket or a row of data."""

import re
from collections import Counter

from dbmine.sources.textfiles import counts_up

Lines = list[list[str]]

MOST_TITLE_LINES = 10
# Names for a key and for an item, the likeliest first.
_SUFFIX = "(id|no|nr|num|number|key|code)"
KEY_NAMES = (
    f"(basket|order|invoice|transaction|trans|txn|tx|receipt|bill|ticket|cart|session|visit){_SUFFIX}?|tid",
    "id",
)
ITEM_NAMES = (
    "(line)?(item|product|article|goods?)(name|description|title)?(s|list)?",
    "description",
    f"(item|product|article|stock){_SUFFIX}?|sku|upc|ean",
)
CUSTOMER_NAMES = (f"(customer|client|shopper|household|member){_SUFFIX}|customer(name)?",)
OWNER_NAMES = (f"(customer|client|user|member|account|card|patient|visitor){_SUFFIX}?",)
_NUMBERED_ITEM = re.compile(r"(item|product|article|sku|good)?[ _.]?\d+", re.IGNORECASE)
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


def folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def named_like(patterns: tuple[str, ...], names: list[str]) -> str | None:
    return next((name for pattern in patterns for name in names if re.fullmatch(pattern, folded(name))), None)


def names_key_and_item(cells: list[str]) -> bool:
    return bool(named_like((*KEY_NAMES, *OWNER_NAMES), cells) and named_like(ITEM_NAMES, cells))


def width(cells: list[str]) -> int:
    size = len(cells)
    while size and not cells[size - 1]:
        size -= 1
    return size


def filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell]


def _column(lines: Lines, place: int) -> list[str]:
    return filled([line[place] for line in lines if place < len(line)])


def _is_figure(cell: str) -> bool:
    """A number, a date or a time."""
    return bool(re.fullmatch(r"[-+.]?\d[-+.,:/\d ]*", cell))


def _holds_figures(lines: Lines, place: int) -> bool:
    cells = _column(lines, place)
    return len(cells) > 2 and all(map(_is_figure, cells))


def _recurring(cells: list[str], below: Lines) -> int:
    """Copies of the whole line do not count, as files joined end to end repeat their header."""
    values = {cell for line in below if line != cells for cell in line}
    return sum(cell in values for cell in filled(cells))


def _is_new_text(cells: list[str], below: Lines) -> bool:
    return not any(map(_is_figure, cells)) and not _recurring(cells, below)


def _are_packed(lines: Lines) -> bool:
    """Filled from the left, and to different lengths."""
    return all(width(line) == len(filled(line)) for line in lines) and len(set(map(width, lines))) > 1


def _are_baskets(lines: Lines) -> bool:
    """An item turns up in any column but once in a line, where a table's value keeps to its column or repeats."""
    first, second = set(_column(lines, 0)), set(_column(lines, 1))
    repeating = sum(len(set(filled(line))) < len(filled(line)) for line in lines)
    return _are_packed(lines) and len(first & second) * 3 > len(second) and repeating * 10 <= len(lines)


def _spans(cells: list[str], below: Lines) -> bool:
    """One column may lack a name, as a data frame's row labels do."""
    widths = sorted(map(width, below)) or [0]
    return width(cells) >= widths[len(widths) * 99 // 100] and len(filled(cells)) >= width(cells) - 1


def _is_above_header(cells: list[str], below: Lines) -> bool:
    """A row of group names, or export details such as 'Printed,2024-05-01', can be as wide as the table."""
    if len(below) < 2 or not _is_new_text(below[0], below[1:]):
        return False
    if names_key_and_item(below[0]) or len(filled(below[0])) > len(filled(cells)):
        return True
    return width(cells) == 2 and (cells[0].endswith(":") or _is_figure(cells[1]))


def _names_columns(cells: list[str], below: Lines) -> bool:
    """Values recur further down, and names do not."""
    names, recurring = filled(cells), _recurring(cells, below)
    if len(names) > 2 and counts_up(names):
        return not (recurring if cells[0] else _recurring(cells, [line[1:] for line in below]))
    if all(map(_is_figure, names)) or (_is_figure(cells[0]) and _holds_figures(below, 0)):
        return False
    # Names above columns of numbers, where the same names are also spelt out in other columns.
    if sum(not _is_figure(cell) and _holds_figures(below, place) for place, cell in enumerate(cells) if cell) > 1:
        return not any(map(_is_figure, cells)) or recurring * 3 < len(names)
    return recurring * 3 < len(names) and (bool(item_slots(cells, below)) or not _are_baskets(below))


def find_header(lines: Lines) -> int | None:
    """The place of the line that names every column."""
    for place, cells in enumerate(lines[: MOST_TITLE_LINES + 1]):
        below = lines[place + 1 :]
        if _spans(cells, below) and not _is_above_header(cells, below):
            return place if _names_columns(cells, below) else None
    return None


def item_slots(header: list[str], below: Lines) -> list[int]:
    """The columns named like Item 1, Item 2: a ragged file that a spreadsheet has squared off."""
    slots = [place for place, name in enumerate(header) if _NUMBERED_ITEM.fullmatch(name)]
    rows = [[line[place] if place < len(line) else "" for place in slots] for line in below]
    return slots if len(slots) >= max(2, width(header) - 2) and _are_packed(rows) else []


def is_units_row(cells: list[str], below: Lines) -> bool:
    """Words such as (kg) that stand over columns of numbers, and only there."""
    places = [place for place, cell in enumerate(cells) if cell]
    return _is_new_text(cells, below) and all(_holds_figures(below, place) for place in places)


def is_totals_row(cells: list[str], above: Lines) -> bool:
    label, *sums = filled(cells) or [""]
    is_new = all(label not in line for line in above)
    return bool(_TOTAL.fullmatch(label) and sums and is_new and all(re.search(r"\d", cell) for cell in sums))


def has_row_numbers(header: list[str], below: Lines) -> bool:
    """pandas and R save their row numbers in a first column with no name."""
    labels = _column(below, 0)
    return (
        width(header) > 2
        and header[0] in ("", "Unnamed: 0")
        and all(map(str.isdigit, labels))
        and len(set(labels)) == len(below)
    )


def may_be_title(lines: Lines) -> bool:
    """Whether the first of these baskets shares no item with the others, in a file where that is unusual."""
    first, counts = filled(lines[0]), Counter(cell for line in lines for cell in line if cell)
    if first[0].isdigit() or any(counts[cell] > 1 for cell in first):
        return False
    repeats = sum(count for count in counts.values() if count > 1)
    return repeats * 2 > counts.total() or names_key_and_item(first) or first[0].startswith("#")
