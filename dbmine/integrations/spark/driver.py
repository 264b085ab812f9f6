"""What runs on the driver: it sees item counts and the tree of itemsets, never a basket."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as sql

from dbmine.errors import Error, TooLarge, nearest
from dbmine.index import layout
from dbmine.integrations.spark import workers
from dbmine.kernels.compiler import Array
from dbmine.kernels.tree import ITEM, NODE_WIDTH, SUPPORT, Tree
from dbmine.miners import limits
from dbmine.miners.baskets import Baskets
from dbmine.miners.catalogs import catalog_in_order, rank_order
from dbmine.miners.constraints import item_roles
from dbmine.miners.itemsets import list_tree
from dbmine.miners.lists import Lists, offsets
from dbmine.miners.rules import rules_of_tree
from dbmine.miners.runner import Budget, Runner
from dbmine.options import Options
from dbmine.prefetch import present
from dbmine.session import Connection, Relation
from dbmine.udfs.mining import as_rows, found_fields, row_groups

SHARD_ENTRIES = 20_000_000  # A shard receives up to a basket's length times this many.
_ITEM_TYPES = (types.StringType, types.IntegralType, types.DateType, types.DecimalType, types.BooleanType)


def _column(frame: DataFrame, name: str) -> Column:
    if name.lower() not in map(str.lower, frame.columns):
        raise Error(f"The DataFrame has no column {name!r}.{nearest(name, frame.columns)}")
    return sql.col("`" + name.replace("`", "``") + "`")


def _basket_lists(frame: DataFrame, basket: str | list[str] | None, item: str | None, items: str | None) -> DataFrame:
    keys = [_column(frame, name) for name in ([basket] if isinstance(basket, str) else basket or [])]
    if (item is None) == (items is None) or (item is not None and not keys):
        raise Error("Give basket and item for a row per item, or items for an array per basket.")
    value = _column(frame, item or items or "")
    kind = frame.select(value).schema[0].dataType
    if items is not None and not isinstance(kind, types.ArrayType):
        raise Error(f"items needs an array, but {items} is {kind.simpleString()}. For a row per item, use item.")
    kind = kind.elementType if items is not None and isinstance(kind, types.ArrayType) else kind
    if not isinstance(kind, _ITEM_TYPES):
        raise Error(f"Items of type {kind.simpleString()} cannot be mined on Spark. Cast them to strings or integers.")
    for key in keys:
        frame = frame.where(key.isNotNull())
    if not keys:
        return frame.select(value)
    gathered = sql.collect_list(value) if items is None else sql.flatten(sql.collect_list(value))
    return frame.groupBy(*keys).agg(gathered.alias("dbmine_items")).select("dbmine_items")


@contextmanager
def _persisted(frame: DataFrame) -> Iterator[DataFrame]:
    try:
        yield frame.persist(StorageLevel.MEMORY_AND_DISK)
    finally:
        frame.unpersist()


def _count_items(packed: DataFrame, floor: int, every_item: bool) -> pa.Table:
    pairs = packed.select(sql.inline(sql.arrays_zip("items", "counts")))
    counts = pairs.groupBy(sql.col("items").alias("item")).agg(sql.sum("counts").alias("count"))
    table = counts.where(sql.col("count") >= (0 if every_item else floor)).limit(layout.MAX_ITEMS + 1).toArrow()
    layout.check_limit(len(table), layout.MAX_ITEMS, "or more distinct items")
    return table.sort_by("item")


def _grow(packed: DataFrame, sharding: workers.Sharding, counts: Array) -> Tree:
    """Set the shards' subtrees side by side. A node finds its children by distance, so a subtree can be moved."""
    subtrees = [np.zeros((1, NODE_WIDTH), np.int32)] * len(counts)
    if len(sharding.floors) > 2 and len(counts) > 1:
        dealt = packed.mapInArrow(sharding.deal, workers.DEALT_SCHEMA)
        # An explicit number keeps Spark from merging shards, which are small to move but long to mine.
        by_shard = dealt.repartition(4 * sharding.shards, "shard")
        with _persisted(
            by_shard.groupBy("shard").applyInArrow(lambda table: sharding.grow(table), workers.GROWN_SCHEMA)
        ) as grown:
            nodes, error = grown.agg(sql.sum("nodes"), sql.min("error")).collect()[0]
            if error or (nodes or 0) > sharding.budget.rows:
                raise TooLarge(error or sharding.budget.rows_advice)
            for shard in grown.toArrow().to_pylist():
                ends = np.cumsum(np.frombuffer(shard["sizes"], np.int64))
                tree = np.frombuffer(shard["tree"], np.int32).reshape(-1, NODE_WIDTH)
                subtrees[shard["shard"] :: sharding.shards] = np.split(tree, ends[:-1])
    roots = offsets(np.array([len(subtree) for subtree in subtrees], np.int64))[:-1]
    nodes = np.concatenate([np.empty((0, NODE_WIDTH), np.int32), *subtrees])
    nodes[roots, ITEM], nodes[roots, SUPPORT] = np.arange(len(counts)), counts
    return Tree(nodes, roots)


def mine(
    miner: str, frame: DataFrame, options: Options, shards: int | None, connection: Connection | None, **shape: Any
) -> Relation:
    if not hasattr(frame, "mapInArrow"):
        raise Error(f"Expected a Spark DataFrame, not {type(frame).__name__}. For other frames, use db.register.")
    if shards is not None and (not isinstance(shards, int) or shards < 1):
        raise Error(f"shards must be a whole number of at least 1, not {shards!r}.")
    lists = _basket_lists(frame, **shape)
    item_type = lists.schema[0].dataType.simpleString()
    connection = connection or duckdb.connect()
    with _persisted(
        lists.mapInArrow(workers.pack, f"baskets long, items {item_type}, counts array<long>, holders binary")
    ) as packed:
        size = packed.agg(sql.sum("baskets")).collect()[0][0] or 0
        layout.check_limit(size, layout.MAX_BASKETS, "baskets")
        floor = limits.min_count(options, size)
        table = _count_items(packed, floor, options.is_constrained or options.significance is not None)
        names, counts = table["item"].combine_chunks(), table["count"].to_numpy()
        baskets = Baskets.of(0, Lists.empty(len(names)))
        if options.is_constrained:
            baskets = replace(baskets, roles=item_roles(options, names.to_pylist(), [None] * len(names)))
        thresholds = limits.make_thresholds(options, size, len(names))
        floors = thresholds.floors[: 2 if options.max_length == 1 else None]
        order = rank_order(counts, (counts >= floors[-1 if miner == "itemsets" else 2]) & (baskets.roles > 0))
        budget: Budget = limits.result_budget(options, miner) if miner == "itemsets" else limits.search_budget(options)
        shards = shards or max(_cores(frame), math.ceil(counts[order].sum() / SHARD_ENTRIES))
        tree = _grow(
            packed, workers.Sharding(names.take(order), min(shards, len(order)), floors, budget), counts[order]
        )
    if len(tree.nodes) > budget.rows:
        raise TooLarge(budget.rows_advice)
    runner = Runner(connection.execute("SELECT current_setting('threads')").fetchall()[0][0])
    catalog = catalog_in_order(baskets, order, runner)
    found = (
        list_tree(tree, catalog.codes, runner)
        if miner == "itemsets"
        else rules_of_tree(catalog, tree, thresholds, options, runner)
    )
    chunks = row_groups([as_rows(found_fields(chunk, size)) for chunk in found if len(chunk)], runner)
    header = connection.from_arrow(pa.table({"dbmine_names": pa.ListArray.from_arrays([0, len(names)], names)}))
    return present(connection, miner, chunks, header, [], "dbmine_mined").relation(connection)


def _cores(frame: DataFrame) -> int:
    """Spark Connect does not expose the cluster, so there the shuffle's width stands in."""
    spark = frame.sparkSession
    if type(spark).__module__.startswith("pyspark.sql.connect"):
        return int(spark.conf.get("spark.sql.shuffle.partitions") or 1)
    return spark.sparkContext.defaultParallelism
