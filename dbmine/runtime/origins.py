"""Remembers which question a result answers, for a report to say."""

import weakref
from typing import NamedTuple


class Origin(NamedTuple):
    source: str | None = None
    question: str | None = None
    top_k: str | None = None


_by_result: dict[int, Origin] = {}


def record(result: object, origin: Origin) -> None:
    _by_result[id(result)] = origin
    weakref.finalize(result, _by_result.pop, id(result), None)


def origin_of(result: object) -> Origin:
    return _by_result.get(id(result), Origin())
