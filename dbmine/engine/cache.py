"""Keeps indexes in their loaded form between questions. It holds data, never answers."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dbmine.engine.jobs.loading import LoadedIndex

DEFAULT_BYTES = 1 << 30


@dataclass
class IndexCache:
    """Keys are made from the hash sums of an index's tables, so that no other contents can have the same."""

    limit: int = DEFAULT_BYTES
    _entries: "OrderedDict[str, LoadedIndex]" = field(default_factory=OrderedDict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def find(self, key: str) -> "LoadedIndex | None":
        with self._lock:
            return self._entries.get(key)

    def keep(self, key: str, entry: "LoadedIndex") -> None:
        """Those used longest ago make way."""
        with self._lock:
            self._entries.pop(key, None)
            if entry.bytes <= self.limit:
                self._entries[key] = entry
            while self.bytes > self.limit:
                self._entries.popitem(last=False)

    @property
    def bytes(self) -> int:
        return sum(entry.bytes for entry in self._entries.values())
