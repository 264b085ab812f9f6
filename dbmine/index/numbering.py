"""Numbers the distinct values of a column as its batches go by."""

import numpy as np
import pyarrow as pa

from dbmine.errors import TooLarge
from dbmine.kernels import numbering as kernels
from dbmine.kernels.compiler import Array
from dbmine.kernels.numbering import COUNT, USED, Table
from dbmine.runtime.arrow import raw_values

FIRST_SLOTS = 1 << 14
MAX_WORDS = 1 << 32


class Numbering:
    """Values are equal when their bytes are. None may be NULL."""

    def __init__(self) -> None:
        self._table = Table(np.zeros(FIRST_SLOTS, np.int64), np.empty(FIRST_SLOTS, np.int64), np.array([0, 1]))
        self.count = 0
        self.firsts: list[pa.RecordBatch] = []

    def number(self, values: pa.Array, rows: pa.RecordBatch) -> Array:
        """Each value's number, counting from 0. The row beside each new value is kept in `firsts`."""
        starts, content = raw_values(values)
        (hashes, numbers), new = np.empty((2, len(values)), np.uint32), np.zeros(len(values), bool)
        kernels.hash_values(starts, content, hashes)
        done = 0
        while (done := kernels.number_values(self._table, starts, content, hashes, numbers, new, done)) < len(values):
            self._grow()
        self.count = int(self._table.state[COUNT])
        self.firsts.append(rows.filter(new))
        return numbers

    @property
    def bytes(self) -> int:
        """The size of the distinct values."""
        return 8 * int(self._table.state[USED] - self.count)

    def _grow(self) -> None:
        slots, records, state = self._table
        if 2 * state[COUNT] >= len(slots):
            slots = np.zeros(len(slots) * (4 if len(slots) < 1 << 22 else 2), np.int64)
            kernels.spread_slots(self._table.slots, slots)
        elif len(records) == MAX_WORDS:
            raise TooLarge("The source's distinct keys or items take over 32 GB. Use shorter ones.")
        else:
            records = np.empty(min(4 * len(records), MAX_WORDS), np.int64)
            records[: state[USED]] = self._table.records[: state[USED]]
        self._table = Table(slots, records, state)
