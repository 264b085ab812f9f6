"""The guard on Spark: executors count itemsets by basket size, and the driver weighs the sums."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from dbmine.integrations.spark import workers
from dbmine.kernels.compiler import Array
from dbmine.kernels.guard import weigh_tables
from dbmine.kernels.listed import ABSENT
from dbmine.miners.search.guard import with_passing_parent
from dbmine.miners.search.lists import Lists, offsets
from dbmine.miners.search.strata import cells_by_size, size_matters

COUNTS_AT_ONCE = 1 << 25


def _summed(packed: DataFrame, count: Callable[..., Any], size: int = 0) -> Array:
    table = (
        packed.mapInArrow(count, workers.COUNTED_SCHEMA).groupBy("key").agg(sql.sum("count").alias("count")).toArrow()
    )
    return np.bincount(table["key"].to_numpy(), table["count"].to_numpy(), size).astype(np.int64)


@dataclass(frozen=True)
class SparkGuard:
    packed: DataFrame
    items: pa.Array
    levels: Array
    cell_of_size: Array

    @classmethod
    def of(cls, packed: DataFrame, items: pa.Array, counts: Array, levels: Array) -> "SparkGuard":
        size_counts = _summed(packed, workers.count_sizes)
        cell_of_size, sizes = np.zeros(len(size_counts), np.int32), np.flatnonzero(size_counts)
        if size_matters(size_counts, counts):
            cell_of_size[sizes] = cells_by_size(np.zeros_like(sizes), sizes, reach=1)[0]
        return cls(packed, items, levels, cell_of_size)

    def _weigh(self, genes: Array) -> Array:
        """The least evidence of each rule's tests. Every test needs four itemsets: see kernels.guard."""
        rules, places = np.nonzero(genes != ABSENT)
        own, is_tested = genes[rules], np.arange(genes.shape[1]) == places[:, None]
        present = own != ABSENT
        same_side = present & (own & 1 == own[is_tested][:, None] & 1)
        members = same_side & ~is_tested, same_side, present & ~is_tested, present
        needed = np.sort(np.stack([np.where(chosen, own >> 1, ABSENT) for chosen in members], axis=1))
        distinct, tests = np.unique(needed.reshape(-1, genes.shape[1]), axis=0, return_inverse=True)
        itemsets = Lists(offsets((distinct != ABSENT).sum(axis=1)), distinct[distinct != ABSENT])
        cells = int(self.cell_of_size.max()) + 1
        counts = _summed(
            self.packed, workers.Tabulating(self.items, itemsets, self.cell_of_size).count, len(itemsets) * cells
        )
        evidence, least = np.empty(len(rules)), np.full(len(genes), np.inf)
        room = np.empty((6, cells), np.int32), np.empty(cells)
        weigh_tables(counts.reshape(-1, cells), np.array([0, cells]), tests.reshape(-1, 4), *room, evidence)
        np.minimum.at(least, rules, evidence)
        return least

    def passes(self, genes: Array) -> Array:
        def passes_alone(rules: Array) -> Array:
            batches = 1 + 4 * rules.size * (int(self.cell_of_size.max()) + 1) // COUNTS_AT_ONCE
            evidence = np.concatenate([np.empty(0), *map(self._weigh, filter(len, np.array_split(rules, batches)))])
            return evidence > self.levels[(rules != ABSENT).sum(axis=1)]

        return with_passing_parent(genes, passes_alone)
