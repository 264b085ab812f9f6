"""Turns the columns of a wide table, as Arrow arrays, into numbered items."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from dbmine.miners.intervals import item_prefix
from dbmine.runtime import reference
from dbmine.runtime.arrow import plain
from dbmine.sources import labels
from dbmine.sources.items import WideRules
from dbmine.sources.labels import Column

NO_ITEM = -1
FEW_BINS = 16  # Comparing every value with this many edges beats a binary search.

Numbers = npt.NDArray[Any]

_ITEMS = pa.schema(
    {"item": "string", "column_name": "string", "value": "string", "low": "double", "high": "double"}
    | {"by_quantile": "bool", "count": "int64"}
)


def _is_text(values: pa.Array) -> bool:
    return values.type in (pa.string(), pa.large_string())


def _uniform(values: pa.Array) -> pa.Array:
    """One Arrow type for each of DuckDB's, whatever the caller's settings."""
    values = plain(getattr(values, "storage", values))
    if pa.types.is_decimal(values.type):
        return values.cast(pa.decimal64(values.type.precision, values.type.scale))
    return values.cast(pa.int8()) if pa.types.is_boolean(values.type) else values


def _keys(values: pa.Array) -> Numbers:
    """Numbers that are equal and sort as the values do. NULL gives 0."""
    if not (pa.types.is_floating(values.type) or pa.types.is_integer(values.type)):
        values = values.view(pa.int32() if values.type.bit_width == 32 else pa.int64())
    return (values.fill_null(0) if values.null_count else values).to_numpy()


def _key_numbers(keys: Numbers, kind: pa.DataType) -> Numbers:
    if kind == pa.float32():  # As it was typed: 0.7, and not the 0.69999999 that a FLOAT holds.
        return pa.array(keys).cast(pa.string()).cast(pa.float64()).to_numpy()
    if pa.types.is_decimal(kind):
        return keys / 10**kind.scale
    if not pa.types.is_temporal(kind):
        return keys.astype(np.float64, copy=False)
    seconds = keys * 86_400.0 if pa.types.is_date(kind) else keys / 1e6
    return np.where(np.abs(keys) == np.iinfo(keys.dtype).max, np.copysign(np.inf, keys), seconds)


def _spell_keys(sql_type: str, kind: pa.DataType, keys: Numbers) -> list[str]:
    if sql_type == "BOOLEAN":
        return ["true" if key else "false" for key in keys]
    if pa.types.is_integer(kind):
        return list(map(str, keys.tolist()))
    return reference.as_text(pa.array(keys + 0).view(kind))  # Adding 0 turns -0.0 into 0.0.


def _text_number(text: str, is_date: bool) -> float:
    """A zoned time counts by the clock on the wall, as its label reads."""
    with suppress(ValueError):
        return float(text)
    with suppress(ValueError):
        return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() if is_date else math.nan
    return math.nan


def _count_keys(keys: Numbers) -> tuple[Numbers, Numbers]:
    """Like np.unique, in half the memory when nearly all keys differ. Each NaN counts apart."""
    keys = np.sort(keys)
    repeats = np.flatnonzero(keys[1:] == keys[:-1])
    if 2 * len(repeats) > len(keys):
        return np.unique(keys, return_counts=True)
    counts = np.ones(len(keys) - len(repeats), np.int32)
    np.add.at(counts, repeats - np.arange(len(repeats)), 1)
    return np.delete(keys, repeats) if len(repeats) else keys, counts


def _distinct(name: str, sql_type: str, values: pa.Array, may_be_numbers: bool) -> Column:
    if not _is_text(values):
        keys, counts = _count_keys(_keys(values.drop_null()))
        spell = partial(_spell_keys, sql_type, values.type)
        return Column(name, sql_type, keys, _key_numbers(keys, values.type), counts, spell)
    texts, counts = pc.value_counts(values.drop_null()).sort(by="values").flatten()
    column = Column(name, sql_type, texts.to_numpy(False), np.full(len(texts), np.nan), counts.to_numpy(), list)
    if may_be_numbers or column.is_number or column.is_date:
        column.numbers[:] = np.fromiter(map(partial(_text_number, is_date=column.is_date), column.values), float)
        order = np.argsort(column.numbers, kind="stable")
        return replace(column, values=column.values[order], numbers=column.numbers[order], counts=column.counts[order])
    return column


@dataclass(frozen=True)
class ColumnItems:
    """A column's items, and how to find the item of any of its values."""

    items: pa.Table
    known: pa.Array | Numbers  # Each text that gives an item; or each item's least key.
    item_of: Numbers  # For each text, and then for NULL.
    absent: Numbers  # The keys that give no item.

    @classmethod
    def of(cls, name: str, sql_type: str, values: pa.Array, rules: WideRules) -> "ColumnItems":
        values, bins = _uniform(values), rules.bins.get(name)
        column = _distinct(name, sql_type, values, bool(rules.flags or rules.missing or bins))
        if rules.flags:
            labelling = labels.label_flags(column, rules.missing)
        else:
            labelling = labels.label_values(column, bins, rules)
        kept, sizes = column.only(labelling.present), np.diff([*labelling.firsts, labelling.present.sum()])
        used, firsts = list(compress(labelling.bins, sizes)), np.array(labelling.firsts, np.intp)[sizes > 0]
        prefix = item_prefix(name)
        items = {
            "item": [name if rules.flags else prefix + found.label for found in used],
            "column_name": [name] * len(used),
            "value": [found.label for found in used],
            "low": pa.array([float(found.low) for found in used], pa.float64(), from_pandas=True),
            "high": pa.array([float(found.high) for found in used], pa.float64(), from_pandas=True),
            "by_quantile": [labelling.by_quantile] * len(used),
            "count": np.add.reduceat(kept.counts, firsts),
        }
        table, nothing = pa.table(items, _ITEMS), np.empty(0)
        if not _is_text(values):
            return cls(table, kept.values[firsts], nothing, column.values[~labelling.present])
        item_of = np.append(np.repeat(np.arange(len(used)), sizes[sizes > 0]), NO_ITEM).astype(np.int32)
        return cls(table, pa.array(kept.values, values.type), item_of, nothing)

    def number(self, values: pa.Array) -> Numbers:
        """Each value's row in `items`, or NO_ITEM."""
        values = _uniform(values)
        if _is_text(values):
            return self.item_of[pc.index_in(values, self.known).fill_null(-1).to_numpy()]
        keys = _keys(values)
        if len(self.known) <= FEW_BINS:
            items = sum((keys >= least for least in self.known), np.full(len(keys), NO_ITEM, np.int8))
        else:
            items = np.searchsorted(self.known, keys, side="right") - 1
        if len(self.absent):
            items[np.isin(keys, self.absent) | (keys != keys)] = NO_ITEM  # NaN equals nothing, itself included.
        if values.null_count:
            items[values.is_null().to_numpy(zero_copy_only=False)] = NO_ITEM
        return items.astype(np.int32)


def leaves(columns: Sequence[ColumnItems]) -> pa.Table:
    """Every column's items, numbered through in dbmine_value."""
    table = pa.concat_tables([_ITEMS.empty_table(), *(column.items for column in columns)]).combine_chunks()
    return table.add_column(0, "dbmine_value", [np.arange(len(table), dtype=np.int32)])


def entries(columns: Sequence[ColumnItems], cells: Sequence[pa.Array]) -> tuple[Numbers, Numbers]:
    """The row and the leaf of each cell that has an item, row by row."""
    found = np.stack([column.number(values) for column, values in zip(columns, cells, strict=True)], axis=1)
    present = found != NO_ITEM
    found += np.cumsum([0, *(len(column.items) for column in columns[:-1])], dtype=np.int32)
    rows = np.repeat(np.arange(len(found), dtype=np.uint32), len(columns))
    return (rows, found.ravel()) if present.all() else (rows[present.ravel()], found[present])
