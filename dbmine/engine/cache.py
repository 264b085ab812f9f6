"""Keeps indexes in their loaded form between questions. It holds data, never answers."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from dbmine.runtime.listener import IS_LOADED, Listener
from dbmine.runtime.sqltext import Name

if TYPE_CHECKING:
    from dbmine.engine.jobs.loaded import LoadedIndex

DEFAULT_BYTES = 1 << 30


@dataclass
class IndexCache:
    """A key is the hash sums of an index's tables, with its fingerprint, which also tells types apart."""

    limit: int = DEFAULT_BYTES
    _entries: "OrderedDict[str, LoadedIndex]" = field(default_factory=OrderedDict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def find(self, key: str | None) -> "LoadedIndex | None":
        with self._lock:
            return self._entries.get(key or "")

    def lend(self, listener: Listener, keys: dict[Name, str]) -> None:
        """A function's query need not fetch an index that is here whole, and whose tables cannot have changed."""
        for name, checks in listener.may_skip.items():
            entry = self.find(key := keys.get(name, ""))
            if entry and entry.least <= 0 and checks >= {"items", "bitmaps"}:
                listener.loaded[key], listener.may_skip[name] = entry, checks | {IS_LOADED}

    def keep(self, key: str | None, entry: "LoadedIndex") -> None:
        """Those used longest ago make way. An entry with more of the index's items stays."""
        if not key:
            return
        with self._lock:
            other = self._entries.pop(key, entry)
            entry = other if other.least < entry.least else entry
            if entry.bytes <= self.limit:
                self._entries[key] = entry
            while self.bytes > self.limit:
                self._entries.popitem(last=False)

    @property
    def bytes(self) -> int:
        return sum(entry.bytes for entry in self._entries.values())
