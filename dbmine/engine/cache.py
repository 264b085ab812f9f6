"""Keeps indexes in their loaded form between questions. It holds data, never answers."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dbmine.miners.search.lists import Lists

DEFAULT_BYTES = 1 << 30


@dataclass
class LoadedIndex:
    holders: "Lists | None" = None  # Each item's baskets.
    rows: "Lists | None" = None  # Each basket's items, once a question has chosen among the baskets.

    @property
    def bytes(self) -> int:
        return sum(lists.starts.nbytes + lists.values.nbytes for lists in (self.holders, self.rows) if lists)


@dataclass
class IndexCache:
    """Keys are made from the hash sums of an index's tables, so that no other contents can have the same."""

    limit: int = DEFAULT_BYTES
    _entries: OrderedDict[Hashable, LoadedIndex] = field(default_factory=OrderedDict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def find(self, key: Hashable) -> LoadedIndex:
        """What is kept under the key, or else an empty entry to fill."""
        with self._lock:
            return self._entries.get(key) or LoadedIndex()

    def keep(self, key: Hashable, entry: LoadedIndex) -> None:
        """Those used longest ago make way."""
        with self._lock:
            self._entries.pop(key, None)
            if 0 < entry.bytes <= self.limit:
                self._entries[key] = entry
            while self.bytes > self.limit:
                self._entries.popitem(last=False)

    @property
    def bytes(self) -> int:
        return sum(entry.bytes for entry in self._entries.values())
