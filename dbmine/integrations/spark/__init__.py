"""Exact itemsets and rules from a Spark DataFrame, as a DuckDB relation."""

from typing import TYPE_CHECKING, Any

from dbmine.errors import Error
from dbmine.language.arguments import Arguments
from dbmine.miners import check_option
from dbmine.runtime.session import Connection, Relation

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


def _mine(
    miner: str, frame: "DataFrame", shards: int | None = None, connection: Connection | None = None, **given: Any
) -> Relation:
    _require_pyspark()
    from dbmine.integrations.spark.driver import mine

    shape = {name: given.pop(name, None) for name in ("basket", "item", "items")}
    question = Arguments({"miner": miner, "source": "frame", **shape}).question
    for name in given:
        check_option(question.miner, name)
        if name not in SUPPORTED:
            raise Error(f"The option {name} is not available on Spark. These are: {', '.join(SUPPORTED)}.")
    options = question.miner.resolve(given)
    if not options.has_support:
        raise Error("Say how much to mine, with min_support or min_count.")
    return mine(question, frame, options, shards, connection)


def mine_itemsets(frame: "DataFrame", **arguments: Any) -> Relation:
    """Frequent itemsets. The arguments are those of `mine_rules`."""
    return _mine("itemsets", frame, **arguments)


def mine_rules(frame: "DataFrame", **arguments: Any) -> Relation:
    """Rules from the columns named by `basket` and `item`, or by `items` for arrays. Options go by their names.

    The relation belongs to `connection`, or else to a new database in memory. `shards` is the number of mining tasks.
    """
    return _mine("rules", frame, **arguments)


def to_spark(result: Relation, spark: "SparkSession") -> "DataFrame":
    """Hand a result back to Spark."""
    table = result.to_arrow_table()
    return spark.createDataFrame(table if len(table) else table.schema.empty_table())  # Spark needs at least one chunk.
