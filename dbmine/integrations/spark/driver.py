"""What runs on the driver: it sees item counts and the tree of itemsets, never a basket."""

import math
import operator
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import reduce

import duckdb
import numpy as np
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as sql

from dbmine.engine.answers import Answer, as_one_list, item_names
from dbmine.engine.jobs.mining import as_rows
from dbmine.errors import Error, Notice, TooLarge, nearest
from dbmine.index import storage
from dbmine.integrations.spark import workers
from dbmine.integrations.spark.guard import SparkGuard
from dbmine.kernels.compiler import Array
from dbmine.kernels.ranking import BY_LIFT
from dbmine.kernels.tree import ITEM, NODE_WIDTH, SUPPORT, Tree
from dbmine.language.syntax import Question, Shape
from dbmine.miners.options import Options
from dbmine.miners.search import limits
from dbmine.miners.search.baskets import Baskets
from dbmine.miners.search.constraints import Constraints, ItemNames
from dbmine.miners.search.found import Found
from dbmine.miners.search.guard import least_count, needed_evidence
from dbmine.miners.search.itemsets import list_tree
from dbmine.miners.search.listed import genes_of
from dbmine.miners.search.lists import Lists, offsets
from dbmine.miners.search.rules import rules_of_tree
from dbmine.miners.search.runner import Budget, Runner
from dbmine.miners.search.tidsets import rank_order, tidsets_in_order
from dbmine.runtime.session import Connection, Relation
from dbmine.runtime.sqltext import split_name

SHARD_ENTRIES = 20_000_000  # A shard receives up to a basket's length times this many.
SHUFFLE_WIDTH = 200  # Spark's default.
_ITEM_TYPES = (types.StringType, types.IntegralType, types.DateType, types.DecimalType, types.BooleanType)


def _column(frame: DataFrame, name: str) -> Column:
    if name.lower() not in map(str.lower, frame.columns):
        raise Error(f"The DataFrame has no column {name!r}.{nearest(name, frame.columns)}")
    return sql.col("`" + name.replace("`", "``") + "`")


def _basket_lists(frame: DataFrame, shape: Shape | None) -> DataFrame:
    if shape is None:
        raise Error("Give basket and item for a row per item, or items for an array per basket.")
    keys, (name,) = [_column(frame, key.name) for key in shape.keys], split_name(shape.value)
    value = _column(frame, name)
    kind = frame.select(value).schema[0].dataType
    if shape.kind == "ITEMS":
        if not isinstance(kind, types.ArrayType):
            raise Error(f"items needs an array, but {name} is {kind.simpleString()}. For a row per item, use item.")
        kind = kind.elementType
    if not isinstance(kind, _ITEM_TYPES):
        raise Error(f"Items of type {kind.simpleString()} cannot be mined on Spark. Cast them to strings or integers.")
    if (collation := getattr(kind, "collation", "UTF8_BINARY")) != "UTF8_BINARY":
        raise Error(
            f"The items have the collation {collation}, and dbmine compares them byte for byte on Spark."
            " Give each item one spelling, as with collate(lower(item), 'UTF8_BINARY')."
        )
    may_lack_key = keys and any(field.nullable for field in frame.select(*keys).schema)
    if may_lack_key and (skipped := frame.where(reduce(operator.or_, (key.isNull() for key in keys))).count()):
        warnings.warn(
            f"Skipped {skipped:,} {'row' if skipped == 1 else 'rows'} with no basket key.", Notice, stacklevel=5
        )
    for key in keys:
        frame = frame.where(key.isNotNull())
    if not keys:
        return frame.select(value)
    gathered = sql.collect_list(value) if shape.kind == "ITEM" else sql.flatten(sql.collect_list(value))
    return frame.groupBy(*keys).agg(gathered.alias("dbmine_items")).select("dbmine_items")


@contextmanager
def _persisted(frame: DataFrame) -> Iterator[DataFrame]:
    """Serverless Spark refuses to cache, and then computes the frame each time that it is read."""
    with suppress(PySparkException):
        frame.persist(StorageLevel.MEMORY_AND_DISK)
    try:
        yield frame
    finally:
        with suppress(PySparkException):
            frame.unpersist()


def _count_items(packed: DataFrame, floor: int, every_item: bool) -> pa.Table:
    pairs = packed.select(sql.inline(sql.arrays_zip("items", "counts")))
    counts = pairs.groupBy(sql.col("items").alias("item")).agg(sql.sum("counts").alias("count"))
    table = counts.where(sql.col("count") >= (0 if every_item else floor)).limit(storage.MAX_ITEMS + 1).toArrow()
    storage.check_limit(len(table), storage.MAX_ITEMS, "or more distinct items")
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
    question: Question, frame: DataFrame, options: Options, shards: int | None, connection: Connection | None
) -> Relation:
    if not hasattr(frame, "mapInArrow"):
        raise Error(f"Expected a Spark DataFrame, not {type(frame).__name__}. For other frames, use db.register.")
    if shards is not None and (not isinstance(shards, int) or shards < 1):
        raise Error(f"shards must be a whole number of at least 1, not {shards!r}.")
    miner, lists = question.miner.name, _basket_lists(frame, question.shape)
    item_type = lists.schema[0].dataType.simpleString()
    connection = connection or duckdb.connect()
    with _persisted(
        lists.mapInArrow(workers.pack, f"baskets long, items {item_type}, counts array<long>, holders binary")
    ) as packed:
        size = packed.agg(sql.sum("baskets")).collect()[0][0] or 0
        storage.check_limit(size, storage.MAX_BASKETS, "baskets")
        floor = limits.min_count(options, size)
        table = _count_items(packed, floor, options.is_constrained or options.significance is not None)
        names, counts = table["item"].combine_chunks(), table["count"].to_numpy()
        baskets = Baskets.of(0, Lists.empty(len(names)))
        if options.is_constrained:
            constraints = Constraints(options, ItemNames(names.to_pylist()))
            constraints.check_sides()
            for notice in constraints.notices(counts > 0):
                warnings.warn(notice, Notice, stacklevel=4)
            baskets = replace(baskets, roles=constraints.roles)
        thresholds = limits.make_thresholds(options, size, len(names))
        levels = needed_evidence(options, len(names))
        if options.significance:
            thresholds = thresholds._replace(floors=np.maximum(thresholds.floors, least_count(levels[2], size)))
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
        tidsets = tidsets_in_order(baskets, order, runner)
        if miner == "itemsets":
            found = list_tree(tree, tidsets.codes, runner)
        else:
            found = rules_of_tree(tidsets, tree, thresholds, options, runner)
        if options.significance and len(rules := Found.concatenate(found)):
            rules = rules.take(np.flatnonzero(rules.scores(BY_LIFT, size) > 1))
            passing = SparkGuard.of(packed, names, counts, levels).passes(genes_of(rules, np.arange(len(names))))
            found = [rules.take(np.flatnonzero(passing))]
    chunks = [as_rows(question.miner, chunk.named(size)) for chunk in found if len(chunk)]
    listed = connection.from_arrow(as_one_list(names))
    return Answer(question, chunks, item_names(listed), listed, runner).relation(connection)


def _cores(frame: DataFrame) -> int:
    """Spark Connect does not expose the cluster, so there the shuffle's width stands in."""
    spark = frame.sparkSession
    if type(spark).__module__.startswith("pyspark.sql.connect"):
        width = spark.conf.get("spark.sql.shuffle.partitions") or ""
        return int(width) if width.isdigit() else SHUFFLE_WIDTH  # Databricks says "auto".
    return spark.sparkContext.defaultParallelism
