"""Between Arrow values, numpy arrays and the flat bytes that kernels read."""

from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa


def _without_views(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _without_views(field.type)) for field in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        inner = _without_views(kind.value_type)
        return kind if inner == kind.value_type else pa.large_list(inner)
    return {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}.get(kind, kind)


def plain(values: pa.Array) -> pa.Array:
    """A caller may have set DuckDB to give Arrow's view types, which most of Arrow's functions refuse."""
    kind = _without_views(values.type)
    return values if kind == values.type else values.cast(kind)


def raw_values(values: pa.Array) -> tuple[npt.NDArray[Any], npt.NDArray[Any]]:
    """Where each value starts, and the bytes, for text, blobs and types of a fixed width."""
    _, *bounds, data = values.buffers()
    content, first, last = np.frombuffer(data or b"", np.uint8), values.offset, values.offset + len(values)
    content.flags.writeable = False  # One array type for every caller, so that a kernel is compiled once.
    if not bounds or not len(values):
        return np.arange(first, last + 1) * (0 if bounds else values.type.byte_width), content
    is_large = values.type in (pa.large_string(), pa.large_binary())
    return np.frombuffer(bounds[0], np.int64 if is_large else np.int32, last + 1)[first:].astype(np.int64), content


def table_of(lists: pa.StructScalar) -> pa.Table:
    """The table that a struct of lists holds. list() over no rows is NULL, which here is an empty column."""
    columns = (listed.values if listed.is_valid else pa.array([], listed.type.value_type) for listed in lists.values())
    return pa.table(list(map(plain, columns)), [name.lower() for name in lists])


def array(table: pa.Table, name: str) -> pa.Array:
    column = table[name]
    return plain(column.chunk(0) if column.num_chunks == 1 else column.combine_chunks())


def rows(columns: dict[str, Any]) -> pa.StructArray:
    """A whole number stands for a column of it. As one run, that takes no memory however long it is."""
    size = next(len(column) for column in columns.values() if not isinstance(column, int))

    def constant(value: int) -> pa.Array:
        run = np.array([[size], [value]], np.int32)[:, : min(size, 1)]
        return pa.RunEndEncodedArray.from_arrays(*map(pa.array, run))

    arrays = [constant(column) if isinstance(column, int) else column for column in columns.values()]
    return pa.StructArray.from_arrays(arrays, list(columns))
