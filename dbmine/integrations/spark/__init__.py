"""Exact itemsets and rules from a Spark DataFrame, as a DuckDB relation."""

from typing import TYPE_CHECKING, Any

from dbmine.errors import Error
from dbmine.options import check_name, resolve
from dbmine.session import Connection, Relation

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

SUPPORTED = (
    *("min_support", "min_count", "min_confidence", "min_lift", "min_interest", "min_cpir", "significance"),
    *("max_length", "max_consequent", "antecedent", "consequent", "exclude", "max_results"),
)


def _require_pyspark() -> None:
    try:
        import pyspark  # noqa: F401
    except ImportError:
        raise Error(
            "Mining on Spark needs PySpark. Install dbmine's `spark` extra, or run: pip install pyspark"
        ) from None


def session(master: str = "local[*]", settings: dict[str, str] | None = None) -> "SparkSession":
    """Get or start a Spark session. On a cluster, use the one that you already have."""
    import os
    import shutil
    import sys

    _require_pyspark()
    from pyspark.sql import SparkSession

    if not shutil.which(os.path.join(home, "bin", "java") if (home := os.environ.get("JAVA_HOME")) else "java"):
        raise Error(
            "Spark needs Java 17 or later, and none was found. Install it, and set JAVA_HOME or put java on PATH."
        )
    if master.startswith("local"):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)  # Workers need the Python that has dbmine.
    return SparkSession.builder.master(master).appName("dbmine").config(map=dict(settings or {})).getOrCreate()


def _mine(miner: str, frame: "DataFrame", given: dict[str, Any], **how: Any) -> Relation:
    _require_pyspark()
    from dbmine.integrations.spark.driver import mine

    for name in given:
        check_name(miner, name)
        if name not in SUPPORTED:
            raise Error(f"The option {name} is not available on Spark. These are: {', '.join(SUPPORTED)}.")
    options = resolve(miner, given)
    if not options.has_support:
        raise Error("Say how much to mine, with min_support or min_count.")
    return mine(miner, frame, options, **how)


def mine_itemsets(
    frame: "DataFrame",
    *,
    basket: str | list[str] | None = None,
    item: str | None = None,
    items: str | None = None,
    shards: int | None = None,
    connection: Connection | None = None,
    **options: Any,
) -> Relation:
    """Frequent itemsets. The arguments are those of `mine_rules`."""
    return _mine(
        "itemsets", frame, options, basket=basket, item=item, items=items, shards=shards, connection=connection
    )


def mine_rules(
    frame: "DataFrame",
    *,
    basket: str | list[str] | None = None,
    item: str | None = None,
    items: str | None = None,
    shards: int | None = None,
    connection: Connection | None = None,
    **options: Any,
) -> Relation:
    """Rules from the columns `basket` and `item`, or from a column `items` of arrays.

    The relation belongs to `connection`, or else to a new database in memory. `shards` is the number of mining tasks.
    """
    return _mine("rules", frame, options, basket=basket, item=item, items=items, shards=shards, connection=connection)


def to_spark(result: Relation, spark: "SparkSession") -> "DataFrame":
    """Hand a result back to Spark."""
    table = result.to_arrow_table()
    return spark.createDataFrame(table if len(table) else table.schema.empty_table())  # Spark needs at least one chunk.
