"""An index in the form that the cache keeps, and one question's choice of its baskets and items."""

import json
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from dbmine.engine.jobs.inputs import Inputs
from dbmine.engine.jobs.loading import Extent, places_of, read_baskets, read_state
from dbmine.engine.jobs.selecting import select
from dbmine.kernels.compiler import Array
from dbmine.miners.options import Options
from dbmine.miners.search.baskets import Baskets, Groups
from dbmine.miners.search.constraints import Constraints, ItemNames
from dbmine.miners.search.lists import Lists
from dbmine.miners.search.runner import Runner

BYTES_PER_NAME = 200  # About what an item takes as Python objects.
SMALL_SLICE = 4  # A slice is small if the index has this many times its baskets.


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
    was_sliced: bool = False  # Whether one small slice has been served without making `rows`.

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


class Chosen(NamedTuple):
    groups: Groups
    constraints: Constraints
    places: Array  # For each item that the constraints know, its number in the baskets; -1 if too rare to be there.


def choose(inputs: Inputs, options: Options, index: LoadedIndex) -> Chosen:
    extent = read_state(inputs)
    labels = (index.labels or Labels.read(inputs.facts["labels"])) if options.is_constrained else Labels.read("{}")
    constraints, places = Constraints(options, labels.names), index.places[labels.ids]
    roles = index.baskets.roles.copy()
    roles[places[places >= 0]] = constraints.roles[places >= 0]
    if inputs.facts["filter"] is None:  # Under WHERE, a source cannot tell a slip from an item that was filtered out.
        constraints.check_sides()
    groups = select(replace(index.baskets, roles=roles), inputs, extent)
    if groups.members is not None:
        rows = index.rows_for(groups.members.values, inputs.runner)
        groups = replace(groups, whole=replace(groups.whole, known_rows=rows))
    return Chosen(groups, constraints, places)
