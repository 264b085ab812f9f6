"""Checks what the SQL gathered, and unpacks it into baskets."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from dbmine.engine.jobs.inputs import Inputs
from dbmine.errors import Error
from dbmine.index import bitmaps, storage
from dbmine.index.storage import SEGMENT_BITS
from dbmine.kernels.compiler import Array
from dbmine.miners.search.baskets import Baskets, WideItems, holders_from_entries
from dbmine.miners.search.lists import Lists, offsets
from dbmine.runtime.arrow import array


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
