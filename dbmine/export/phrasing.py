"""Rules as people say them."""

from collections.abc import Sequence
from typing import Any


def say_side(items: Sequence[Any], negated: bool = False) -> str:
    """A negated side means "not all of these", which for several items is not "none of them"."""
    words = [str(item) for item in items]
    listed = " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]])) or "anything"
    if not negated:
        return listed
    return {1: "not ", 2: "not both "}.get(len(words), "not all of ") + listed
