"""The data that a miner works on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dbmine.kernels.compiler import Array
from dbmine.kernels.tidsets import ANTECEDENT, CONSEQUENT
from dbmine.miners.search.lists import Lists
from dbmine.miners.search.runner import Runner


@dataclass(frozen=True)
class Baskets:
    """Items are numbered from 0 in their sort order, and baskets from 0 in any order."""

    size: int
    holders: Lists  # Each item's baskets, ascending.
    distinct_items: int  # Including any that were too rare to hand over.
    roles: Array
    columns: Array
    ancestors: Lists
    lows: Array | None = None  # Where each item's bin starts, which orders a column's items. NaN for no number.
    deviations: Array | None = None  # For each basket, how far each context variable lies outside its range.
    group: str | None = None  # The name of the PER group that these are.

    @classmethod
    def of(cls, size: int, holders: Lists) -> Self:
        items = len(holders)
        roles = np.full(items, ANTECEDENT | CONSEQUENT, np.uint8)
        return cls(size, holders, items, roles, np.arange(items, dtype=np.int32), Lists.empty(items))

    @property
    def counts(self) -> Array:
        return self.holders.sizes


@dataclass(frozen=True)
class Groups:
    """The baskets that a question chose, by PER group."""

    whole: Baskets
    members: Lists | None = None  # Each group's baskets. None for one group of them all.
    names: Sequence[str | None] = (None,)

    def each(self, runner: Runner) -> Iterator[Baskets]:
        """Each group as if it were all the data, numbered in the order of its members."""
        whole, items = self.whole, len(self.whole.holders)
        if self.members is None:
            yield whole
            return
        rows = whole.holders.invert(np.arange(items), whole.size, runner)
        for number, name in enumerate(self.names):
            members = self.members[number]
            holders = rows.invert(members, items, runner)
            yield replace(
                whole,
                size=len(members),
                holders=holders,
                distinct_items=int(np.count_nonzero(holders.sizes)),
                deviations=None if whole.deviations is None else whole.deviations[members],
                group=name,
            )


def holders_from_entries(items: Array, baskets: Array, item_count: int, basket_count: int) -> Lists:
    """Each item's baskets, from (item, basket) pairs in any order and with repeats."""
    return Lists.group(baskets, items, basket_count).invert_distinct(item_count)
