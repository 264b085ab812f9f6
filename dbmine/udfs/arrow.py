"""Between Arrow values and numpy arrays."""

from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from dbmine.index.buffers import plain


def values(listed: pa.ListScalar) -> pa.Array:
    """A list's values. list() over no rows is NULL, which here is an empty list."""
    return plain(listed.values if listed.is_valid else pa.array([], listed.type.value_type))


def numbers(listed: pa.ListScalar) -> npt.NDArray[Any]:
    return values(listed).to_numpy(zero_copy_only=False)


def has_field(struct: pa.StructScalar, name: str) -> bool:
    return struct.type.get_field_index(name) >= 0


def constant(value: int, size: int) -> pa.Array:
    """One run, which takes no memory however long it is."""
    run = np.array([[size], [value]], np.int32)[:, : min(size, 1)]
    return pa.RunEndEncodedArray.from_arrays(*map(pa.array, run))


def rows(fields: dict[str, Any]) -> pa.StructArray:
    return pa.StructArray.from_arrays(list(fields.values()), list(fields))


def count_from_one(rows: pa.StructArray) -> pa.StructArray:
    """Shift the item numbers in place, for SQL to index a list with."""
    for field in rows.flatten():
        if isinstance(field, pa.ListArray) and len(rows):
            numbers = np.frombuffer(field.values.buffers()[1], np.int32)
            numbers += 1
    return rows
