"""The data that a miner works on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from dbmine.kernels.compiler import Array
from dbmine.kernels.tidsets import ANTECEDENT, CONSEQUENT
from dbmine.miners.search.lists import Lists
from dbmine.miners.search.runner import Runner


class WideItems(NamedTuple):
    """What COLUMNS made of a table. An item's entry in `Baskets.columns` is ~n for the n-th name."""

    names: list[str]
    values: list[str | None]  # Each item's label, without its column.
    lows: Array  # Where each item's bin starts, which orders a column's items. NaN for text.


@dataclass(frozen=True)
class Baskets:
    """Items are numbered from 0 in their sort order, and baskets from 0 in any order."""

    size: int
    holders: Lists  # Each item's baskets, ascending.
    distinct_items: int  # Including any that were too rare to hand over.
    roles: Array
    columns: Array
    ancestors: Lists
    wide: WideItems | None = None
    strata: Array | None = None  # For each basket, the number of its GIVEN values.
    customers: Array | None = None  # For each basket, its customer's number, or -1.
    deviations: Array | None = None  # For each basket, how far each context variable lies outside its range.
    groups: Array | None = None  # For a miner that compares groups: each basket's, from 0.
    group: str | None = None  # The name of the PER group that these are.
    known_rows: Lists | None = None

    @classmethod
    def of(cls, size: int, holders: Lists) -> Self:
        items = len(holders)
        roles = np.full(items, ANTECEDENT | CONSEQUENT, np.uint8)
        return cls(size, holders, items, roles, np.arange(items, dtype=np.int32), Lists.empty(items))

    @property
    def counts(self) -> Array:
        return self.holders.sizes

    def rows(self, runner: Runner) -> Lists:
        """Each basket's items."""
        return self.known_rows or self.holders.invert(np.arange(len(self.holders)), self.size, runner)

    def rows_of(self, chosen: Array, runner: Runner) -> Lists:
        """Like `rows`, but empty for every basket that is not among the chosen."""
        return replace(self, holders=self.holders.among(chosen, self.size, runner), known_rows=None).rows(runner)

    def subset(self, members: Array, rows: Lists, runner: Runner) -> Self:
        """Some baskets as if they were all the data, numbered in the order given."""
        holders = rows.invert(members, len(self.holders), runner)
        return replace(self._by_basket(members), holders=holders, distinct_items=int(np.count_nonzero(holders.sizes)))

    def _by_basket(self, members: Array) -> Self:
        by_basket = {name: getattr(self, name) for name in ("strata", "customers", "deviations", "groups")}
        sliced = {name: values[members] for name, values in by_basket.items() if values is not None}
        return replace(self, size=len(members), known_rows=None, **sliced)

    def narrow_subset(self, members: Array, rows: Lists, runner: Runner) -> tuple[Self, Array | None]:
        """A subset that knows only its own items, so that its cost does not follow the catalogue; and their numbers.

        Those are None where every item has stayed, because the subset is large or its items refer to each other.
        """
        entries = int((rows.starts[1:][members] - rows.starts[:-1][members]).sum())
        if self.wide or len(self.ancestors.values) or not 0 < entries < len(self.holders):
            return self.subset(members, rows, runner), None
        own = rows.take(members)
        items, numbers = np.unique(own.values, return_inverse=True)
        bare = Lists.empty(len(items))
        narrow = replace(
            self._by_basket(members), holders=Lists.group(numbers, own.owners, len(items)), distinct_items=len(items)
        )
        return replace(narrow, roles=self.roles[items], columns=self.columns[items], ancestors=bare), items


@dataclass(frozen=True)
class Groups:
    """The baskets that a question chose, by PER group."""

    whole: Baskets
    members: Lists | None = None  # Each group's baskets. None for one group of them all.
    names: Sequence[str | None] = (None,)

    def each(self, runner: Runner) -> Iterator[Baskets]:
        """Each group as if it were all the data, numbered in the order of its members."""
        if self.members is None:
            yield self.whole
            return
        rows = self.whole.rows(runner)
        for number in range(len(self.names)):
            yield self.whole.subset(self.members[number], rows, runner)

    def together(self, runner: Runner) -> Baskets:
        """All the chosen baskets, group after group."""
        if self.members is None:
            return self.whole
        chosen = self.whole.subset(self.members.values, self.whole.rows(runner), runner)
        return replace(chosen, groups=self.members.owners)


def holders_from_entries(items: Array, baskets: Array, item_count: int, basket_count: int) -> Lists:
    """Each item's baskets, from (item, basket) pairs in any order and with repeats."""
    return Lists.group(baskets, items, basket_count).invert_distinct(item_count)
