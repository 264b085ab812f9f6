"""Checks what the SQL gathered, and unpacks it into baskets."""

import json
import re
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dbmine.engine.jobs.inputs import Inputs
from dbmine.errors import Error
from dbmine.index import bitmaps, storage
from dbmine.index.storage import SEGMENT_BITS
from dbmine.kernels.compiler import Array
from dbmine.miners.options import CONSTRAINTS, Options
from dbmine.miners.search.baskets import Baskets, Groups, WideItems, holders_from_entries
from dbmine.miners.search.constraints import Constraints, ItemNames
from dbmine.miners.search.lists import Lists, offsets
from dbmine.miners.search.runner import Runner
from dbmine.runtime import types
from dbmine.runtime.arrow import array

BYTES_PER_NAME = 200  # About what an item takes as Python objects.
SMALL_SLICE = 4  # A slice is small if the index has this many times its baskets.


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
        return self.base_of(positions >> SEGMENT_BITS) + (positions & (1 << SEGMENT_BITS) - 1)

    def to_positions(self, baskets: Array) -> Array:
        places = np.searchsorted(self.bases, baskets, side="right") - 1
        return (self.segments[places] << SEGMENT_BITS) + baskets - self.bases[places]


def read_state(inputs: Inputs) -> Extent:
    """Refuse an index that is of another format, damaged or stale, and a source that breaks a rule."""
    found = inputs.facts["state"]
    if found is None:
        raise Error("The mining index is damaged: its definition is empty. Use CREATE OR REPLACE MINING INDEX.")
    name, inputs.listener.state = tuple(found["name"]), found
    if found.get("problem"):
        raise Error(found["problem"])
    if "version" in found:
        storage.check_version(name, found["version"])
        if not found["intact"]:
            raise storage.damaged(name, "its tables have been altered")
        if not found["fresh"]:
            raise storage.stale(name)
        inputs.listener.passed[name] = inputs.listener.passed.get(name, frozenset()) | set(found["checks"])
        if found["contents"]:
            inputs.listener.contents[name] = found["contents"]
    storage.check_limit(found["items"], storage.MAX_ITEMS, "distinct items")
    segments = np.array(found["segments"], np.int64).reshape(-1, 2)
    return Extent(name, found["baskets"], found["items"], segments[:, 0], offsets(segments[:, 1])[:-1])


def places_of(ids: Array, extent: Extent) -> Array:
    """For each item id, its place among the sorted `ids`, or -1."""
    places = np.full(extent.items + 1, -1, np.int32)
    places[np.sort(ids)] = np.arange(len(ids))
    return places


def read_holders(inputs: Inputs, places: Array, extent: Extent) -> Lists:
    holders = inputs.tables["holders"]
    items, item_count = places[holders["id"].to_numpy()], int(places.max()) + 1
    if "position" in holders.column_names:
        return holders_from_entries(items, holders["position"].to_numpy(), item_count, extent.baskets)
    segments, counts = inputs.numbers("holders", "segment", "count")
    try:
        found = bitmaps.decode(
            items, extent.base_of(segments), counts, array(holders, "bitmap"), item_count, inputs.runner
        )
    except ValueError:
        raise storage.damaged(extent.name, "a bitmap cannot be read") from None
    if found.values.max(initial=0) > max(extent.baskets - 1, 0):
        raise storage.damaged(extent.name, "a bitmap names a basket that does not exist")
    if (
        "version" not in inputs.facts["state"] and len(items) > item_count
    ):  # Several of a source's values share an ancestor.
        return holders_from_entries(found.owners, found.values, item_count, extent.baskets)
    return found


def read_baskets(inputs: Inputs, places: Array, extent: Extent) -> Baskets:
    items = inputs.tables["items"].sort_by("id")
    baskets = replace(Baskets.of(extent.baskets, read_holders(inputs, places, extent)), distinct_items=extent.items)
    columns, ancestors = array(items, "column_name"), array(items, "ancestors")
    if columns.null_count < len(columns):
        encoded = columns.dictionary_encode()
        shared = encoded.indices.fill_null(-1).to_numpy()
        if not pc.equal(array(items, "label"), columns).true_count:  # A flag is named as its column is.
            wide = WideItems(encoded.dictionary.to_pylist(), items["value"].to_pylist(), items["low"].to_numpy())
            baskets = replace(baskets, wide=wide)
        baskets = replace(baskets, columns=np.where(shared < 0, baskets.columns, ~shared).astype(np.int32))
    if ancestors.null_count < len(ancestors):
        below, above = ancestors.value_parent_indices().to_numpy(), places[ancestors.flatten().to_numpy()]
        is_loaded = above >= 0
        baskets = replace(baskets, ancestors=Lists.group(below[is_loaded], above[is_loaded], len(items)))
    return baskets


def _deviations(variable: dict[str, Any], values: Array, gaps: Array) -> Array:
    """d = gap / |value|, at most 1 in size. NULL and NaN are normal, and d is NaN where there is no number to weigh."""
    name, (kind, *limits) = variable["name"], variable["types"]
    numeric = f'{types.NUMBER}|"NULL"'
    is_number, limits_are_numbers = (
        re.fullmatch(f"{numeric}|BOOLEAN", kind),
        all(re.fullmatch(numeric, limit) for limit in limits),
    )
    if variable["is_condition"] and kind != "BOOLEAN":
        raise Error(
            f"CONTEXT takes conditions that normal baskets meet, such as {name} BETWEEN 10 AND 20,"
            f" but {name} is {kind}."
        )
    if not is_number and (limits_are_numbers or variable["unreadable"]):
        raise Error(
            f"The context variable {name} is {kind}, which its limits are not. Cast it, or write a condition such as"
            f" {name} = ...; to mine one category at a time, use WHERE or PER."
        )
    if is_number and not limits_are_numbers:
        raise Error(f"The limits of the context variable {name} must be numbers, without quotes.")
    if inverted := variable["inverted"]:
        raise Error(
            f"The range of {name} has its low limit, {inverted[0]:g}, above its high limit, {inverted[1]:g}. Swap them."
        )
    sizes = np.abs(values)
    within = np.isfinite(sizes) & (np.abs(gaps) < sizes)
    return np.divide(gaps, sizes, out=np.sign(gaps), where=within)


def by_basket(inputs: Inputs, table: str, extent: Extent) -> Array | None:
    """A table of positions and numbers as an array, with -1 for the baskets that it lacks."""
    if not len(inputs.tables.get(table, ())):
        return None
    positions, numbers = inputs.numbers(table, "position", "number")
    values = np.full(extent.baskets, -1, np.int32)
    values[extent.to_baskets(positions.astype(np.int64, copy=False))] = numbers
    return values


def select(baskets: Baskets, inputs: Inputs, extent: Extent) -> Groups:
    """Apply WHERE, PER, GIVEN and CONTEXT."""
    baskets = replace(
        baskets, strata=by_basket(inputs, "strata", extent), customers=by_basket(inputs, "customers", extent)
    )
    if "selection" not in inputs.tables:
        return Groups(baskets)
    selection = inputs.tables["selection"]
    chosen = extent.to_baskets(selection["position"].to_numpy().astype(np.int64, copy=False))
    names, parts = [None], np.zeros(len(chosen), np.int32)
    if "groups" in inputs.facts:
        names, parts = inputs.facts["groups"] or [], selection["part"].to_numpy() - 1
    variables = inputs.facts.get("context", [])
    deviations = np.zeros((baskets.size, len(variables)))
    for number, variable in enumerate(variables):
        deviations[chosen, number] = _deviations(
            variable, *inputs.numbers("selection", f"number_{number}", f"gap_{number}")
        )
    # Within each group, the baskets in their normal ranges come first.
    order = np.argsort(chosen, kind="stable")
    members = Lists.group((2 * parts + deviations[chosen].any(axis=1))[order], chosen[order], 2 * len(names))
    return Groups(replace(baskets, deviations=deviations), Lists(members.starts[::2], members.values), names)


class Labels(NamedTuple):
    """Every item that a constraint may name."""

    names: ItemNames
    ids: Array

    @classmethod
    def read(cls, text: str) -> Self:
        labels = json.loads(text, parse_float=Decimal)
        ids = np.array(labels.get("id") or [], np.intp)
        return cls(ItemNames(labels.get("item") or [], labels.get("column") or []), ids)


@dataclass
class LoadedIndex:
    """What does not depend on the question. In the cache, it gains the optional parts as questions need them."""

    baskets: Baskets
    places: Array  # By item id.
    least: float  # Items with a lower count are left out.
    names: pa.Array | None = None  # The items, if their type passes through Arrow unchanged.
    labels: Labels | None = None
    rows: Lists | None = None  # Each basket's items.
    was_sliced: bool = False

    @classmethod
    def read(cls, inputs: Inputs, extent: Extent) -> Self:
        places = places_of(inputs.tables["items"]["id"].to_numpy(), extent)
        return cls(read_baskets(inputs, places, extent), places, inputs.facts["least"])

    @property
    def bytes(self) -> int:
        lists = (lists for lists in (self.baskets.holders, self.baskets.ancestors, self.rows) if lists is not None)
        objects = (len(self.labels.ids) if self.labels else 0) + (len(self.places) if self.baskets.wide else 0)
        by_item = self.places.nbytes * 3 + objects * BYTES_PER_NAME + (self.names.nbytes if self.names else 0)
        return by_item + sum(part.starts.nbytes + part.values.nbytes for part in lists)

    def rows_for(self, chosen: Array, runner: Runner) -> Lists:
        """Rows for at least these baskets. Making all of them pays only from a second slice on."""
        if self.rows is None and not self.was_sliced and len(chosen) * SMALL_SLICE < self.baskets.size:
            self.was_sliced = True
            return self.baskets.rows_of(chosen, runner)
        if self.rows is None:
            self.rows = self.baskets.rows(runner)
        return self.rows


class Loaded(NamedTuple):
    groups: Groups
    constraints: Constraints
    places: Array  # For each item that the constraints know, its number in the baskets; -1 if too rare to be there.


def load(inputs: Inputs, options: Options, index: LoadedIndex) -> Loaded:
    extent = read_state(inputs)
    is_constrained = any(getattr(options, name) is not None for name in CONSTRAINTS)
    labels = (index.labels or Labels.read(inputs.facts["labels"])) if is_constrained else Labels.read("{}")
    constraints, places = Constraints(options, labels.names), index.places[labels.ids]
    roles = index.baskets.roles.copy()
    roles[places[places >= 0]] = constraints.roles[places >= 0]
    if inputs.facts["filter"] is None:  # Under WHERE, a source cannot tell a slip from an item that was filtered out.
        constraints.check_sides()
    groups = select(replace(index.baskets, roles=roles), inputs, extent)
    if groups.members is not None:
        rows = index.rows_for(groups.members.values, inputs.runner)
        groups = replace(groups, whole=replace(groups.whole, known_rows=rows))
    return Loaded(groups, constraints, places)
