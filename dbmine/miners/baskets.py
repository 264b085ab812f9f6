"""The data that a miner works on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dbmine.kernels.catalog import ANTECEDENT, CONSEQUENT
from dbmine.kernels.compiler import Array
from dbmine.miners.lists import Lists
from dbmine.miners.runner import Runner


@dataclass(frozen=True)
class Baskets:
    """Items are numbered from 0 in their sort order, and baskets from 0 in any order."""

    size: int
    holders: Lists  # Each item's baskets, ascending.
    distinct_items: int  # Including any that were too rare to hand over.
    roles: Array
    columns: Array
    ancestors: Lists

    @classmethod
    def of(cls, size: int, holders: Lists) -> Self:
        items = len(holders)
        roles = np.full(items, ANTECEDENT | CONSEQUENT, np.uint8)
        return cls(size, holders, items, roles, np.arange(items, dtype=np.int32), Lists.empty(items))

    @property
    def counts(self) -> Array:
        return self.holders.sizes

    def rows(self, runner: Runner) -> Lists:
        return self.holders.invert(np.arange(len(self.holders)), self.size, runner)

    def slices(self, groups: Iterable[Array], runner: Runner) -> Iterator[Self]:
        """Each group of baskets as if it were all the data, numbered in the order given."""
        rows = self.rows(runner)
        for members in groups:
            holders = rows.invert(members, len(self.holders), runner)
            yield replace(self, size=len(members), holders=holders, distinct_items=int((holders.sizes > 0).sum()))


def holders_from_entries(items: Array, baskets: Array, item_count: int, basket_count: int) -> Lists:
    """Each item's baskets, from (item, basket) pairs in any order and with repeats."""
    return Lists.group(baskets, items, basket_count).invert_distinct(item_count)
