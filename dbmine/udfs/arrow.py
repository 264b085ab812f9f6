"""Between Arrow values and numpy arrays."""

from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa


def values(listed: pa.ListScalar) -> pa.Array:
    """A list's values. list() over no rows is NULL, which here is an empty list."""
    return listed.values if listed.is_valid else pa.array([], listed.type.value_type)


def numbers(listed: pa.ListScalar) -> npt.NDArray[Any]:
    return values(listed).to_numpy(zero_copy_only=False)


def has_field(struct: pa.StructScalar, name: str) -> bool:
    return struct.type.get_field_index(name) >= 0


def lists(starts: npt.NDArray[Any], flat: Any) -> pa.ListArray:
    return pa.ListArray.from_arrays(starts.astype(np.int32), flat)


def rows(fields: dict[str, Any]) -> pa.StructArray:
    return pa.StructArray.from_arrays(list(fields.values()), list(fields))
