"""The errors that dbmine raises, and the pieces that their messages share."""

import difflib
from collections.abc import Iterable


class Error(Exception):
    """Any failure of a dbmine statement or function."""


class TooLarge(Error):
    """A result or a search passed its limit."""


class Notice(UserWarning):
    """Says why a result is empty or short, and what to try."""


def nearest(name: str, names: Iterable[str], close: bool = False) -> str:
    """A sentence that suggests the name most like `name`, or nothing. With `close`, only a likely misspelling."""
    by_folded = {other.casefold(): other for other in names}
    for cutoff in (0.6,) if close else (0.6, 0.0):
        for match in difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=cutoff):
            return f" Did you mean {by_folded[match]!r}?"
    return ""
