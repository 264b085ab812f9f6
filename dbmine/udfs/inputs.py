"""Checks what the SQL gathered, and unpacks it into baskets."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from dbmine.errors import Error
from dbmine.index import bitmaps, layout
from dbmine.index.layout import SEGMENT_BITS
from dbmine.kernels.compiler import Array
from dbmine.miners.baskets import Baskets, holders_from_entries
from dbmine.miners.constraints import item_roles
from dbmine.miners.lists import Lists, offsets
from dbmine.miners.runner import Runner
from dbmine.options import Options
from dbmine.udfs.arrow import has_field, numbers, values


@dataclass(frozen=True)
class Extent:
    """The size of the data. In an index, positions leave gaps between segments; miners number baskets without."""

    name: tuple[str, ...]
    baskets: int
    items: int
    segments: Array
    bases: Array

    def base_of(self, segments: Array) -> Array:
        return self.bases[np.searchsorted(self.segments, segments)]

    def to_baskets(self, positions: Array) -> Array:
        if len(self.segments) == 0:
            return positions
        return self.base_of(positions >> SEGMENT_BITS) + (positions & (1 << SEGMENT_BITS) - 1)

    def to_positions(self, baskets: Array) -> Array:
        places = np.searchsorted(self.bases, baskets, side="right") - 1
        return (self.segments[places] << SEGMENT_BITS) + baskets - self.bases[places]


def read_state(state: pa.StructScalar) -> Extent:
    """Refuse an index that is of another format, damaged or stale, and a source that breaks a rule."""
    found = state.as_py()
    if found is None:
        raise Error("The mining index is damaged: its definition is empty. Use CREATE OR REPLACE MINING INDEX.")
    name = tuple(found["name"])
    if found.get("problem"):
        raise Error(found["problem"])
    if "version" in found:
        layout.check_version(name, found["version"])
        if not found["intact"]:
            raise layout.damaged(name, "its tables have been altered")
        if not found["fresh"]:
            raise layout.stale(name)
    layout.check_limit(found["items"], layout.MAX_ITEMS, "distinct items")
    segments = np.array(found.get("segments", []), np.int64).reshape(-1, 2)
    return Extent(name, found["baskets"], found["items"], segments[:, 0], offsets(segments[:, 1])[:-1])


def places_of(ids: Array, extent: Extent) -> Array:
    """For each item id, its place among the sorted `ids`, or -1."""
    places = np.full(extent.items + 1, -1, np.int32)
    places[np.sort(ids)] = np.arange(len(ids))
    return places


def read_holders(holders: pa.StructScalar, places: Array, extent: Extent, runner: Runner) -> Lists:
    items, item_count = places[numbers(holders["id"])], int(places.max()) + 1
    if has_field(holders, "position"):
        return holders_from_entries(items, numbers(holders["position"]), item_count, extent.baskets)
    bases, counts = extent.base_of(numbers(holders["segment"])), numbers(holders["count"])
    try:
        found = bitmaps.decode(items, bases, counts, values(holders["bitmap"]), item_count, runner)
    except ValueError:
        raise layout.damaged(extent.name, "a bitmap cannot be read") from None
    if found.values.max(initial=0) > max(extent.baskets - 1, 0):
        raise layout.damaged(extent.name, "a bitmap names a basket that does not exist")
    return found


def read_baskets(
    items: pa.StructScalar, holders: pa.StructScalar, extent: Extent, runner: Runner
) -> tuple[Baskets, Array]:
    """The baskets, and the number that each item id has in them."""
    ids = numbers(items["id"])
    places, order = places_of(ids, extent), np.argsort(ids)
    baskets = replace(
        Baskets.of(extent.baskets, read_holders(holders, places, extent, runner)), distinct_items=extent.items
    )
    columns, ancestors = values(items["column"]), values(items["ancestors"])
    if columns.null_count < len(columns):
        shared = columns.dictionary_encode().indices.fill_null(-1).to_numpy()[order]
        baskets = replace(baskets, columns=np.where(shared < 0, baskets.columns, ~shared).astype(np.int32))
    if ancestors.null_count < len(ancestors):
        below = places[ids[ancestors.value_parent_indices().to_numpy()]]
        baskets = replace(baskets, ancestors=Lists.group(below, places[ancestors.flatten().to_numpy()], len(ids)))
    return baskets, places


def constrain(baskets: Baskets, options: Options, labels: pa.StructScalar, places: Array) -> Baskets:
    if not options.is_constrained:
        return baskets
    items = json.loads(labels["item"].as_py() or "[]")
    roles = np.empty(len(baskets.roles) + 1, np.uint8)  # The extra slot takes the items too rare to be here.
    roles[places[numbers(labels["id"])]] = item_roles(options, items, values(labels["column"]).to_pylist())
    return replace(baskets, roles=roles[:-1])


@dataclass(frozen=True)
class Part:
    """One PER group, or all the chosen baskets."""

    baskets: Baskets
    number: int = 1
    name: str | None = None
    deviations: Array | None = None  # A row per context variable, for the unusual baskets, which come last.


def _deviations(variable: pa.StructScalar) -> Array:
    """d = gap / |value|, at most 1 in size. NULL and NaN are normal."""
    name, (kind, *limits) = variable["name"].as_py(), variable["types"].as_py()
    numeric = r'U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\([\d,]+\)|"NULL"'
    if not re.fullmatch(f"{numeric}|BOOLEAN", kind):
        raise Error(
            f"The context variable {name} is {kind}, but context needs numbers. Cast it or map it to a number;"
            " to mine one category at a time, use WHERE or PER."
        )
    if not all(re.fullmatch(numeric, limit) for limit in limits):
        raise Error(f"The limits of the context variable {name} must be numbers, without quotes.")
    if inverted := variable["inverted"].as_py():
        raise Error(
            f"The range of {name} has its low limit, {inverted[0]:g}, above its high limit, {inverted[1]:g}. Swap them."
        )
    gaps, sizes = np.nan_to_num(numbers(variable["gap"]), nan=0), np.abs(numbers(variable["value"]))
    within = np.isfinite(sizes) & (np.abs(gaps) < sizes)
    return np.divide(gaps, sizes, out=np.sign(gaps), where=within)


def read_parts(baskets: Baskets, selection: pa.Scalar, extent: Extent, runner: Runner) -> Iterator[Part]:
    if not selection.is_valid:
        yield Part(baskets)
        return
    chosen = extent.to_baskets(numbers(selection["position"]))
    names: list[str | None] = [None]
    groups = np.zeros(len(chosen), np.int32)
    if has_field(selection, "part"):
        names, groups = selection["part_names"].as_py() or [], numbers(selection["part"]) - 1
    variables = selection["context"] if has_field(selection, "context") else []
    deviations = np.array([_deviations(variable) for variable in variables]).reshape(len(variables), len(chosen))
    unusual = deviations.any(axis=0)
    members = Lists.group(2 * groups + unusual, np.arange(len(chosen)), 2 * len(names))
    whole = Lists(members.starts[::2], members.values)
    slices = baskets.slices((chosen[whole[group]] for group in range(len(names))), runner)
    for group, (name, part) in enumerate(zip(names, slices, strict=True)):
        yield Part(part, group + 1, name, deviations[:, members[2 * group + 1]])
