"""The errors that dbmine raises, and the pieces that their messages share."""

import difflib
import re
from collections.abc import Iterable
from itertools import islice

MOST_COMPARED = 20_000


class Error(Exception):
    """Any failure of a dbmine statement or function."""


class TooLarge(Error):
    """A result or a search passed its limit."""


class Unbound(Error):
    """A name could not be resolved."""


class Notice(UserWarning):
    """Says why a result is empty or short, or what was passed over."""


def nearest(name: str, names: Iterable[str], close: bool = False) -> str:
    """A sentence that suggests the name most like `name`, or nothing. With `close`, only a likely misspelling."""
    by_folded = {other.casefold(): other for other in names}
    if len(by_folded) > MOST_COMPARED:  # A slip seldom changes both ends of a name.
        ends = name[:3].casefold(), name[-3:].casefold()
        alike = (folded for folded in by_folded if folded.startswith(ends[0]) or folded.endswith(ends[1]))
        by_folded = {folded: by_folded[folded] for folded in islice(alike, MOST_COMPARED)}
    # A name that is a whole word of others, as milk is of whole milk, is likelier to be one of those.
    word = re.compile(rf"\b{re.escape(name.casefold())}\b")
    if holding := [other for folded, other in by_folded.items() if name and word.search(folded)]:
        return f" Did you mean {' or '.join(map(repr, sorted(holding, key=len)[:4]))}?"
    for cutoff in (0.6,) if close else (0.6, 0.0):
        for match in difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=cutoff):
            return f" Did you mean {by_folded[match]!r}?"
    return ""


class Unclear(Error):
    """A file that can be read in several ways. `readings` gives each one's command-line flags."""

    def __init__(self, problem: str, readings: dict[str, list[str]]) -> None:
        super().__init__(problem)
        self.readings = readings
