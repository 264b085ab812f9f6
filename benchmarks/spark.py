"""dbmine beside MLlib's FPGrowth in one Spark application. Both start from a cached DataFrame of item arrays."""

import json
import os
import tempfile
import urllib.request
from pathlib import Path

import dbmine
from benchmarks import datasets
from benchmarks.harness import MEGABYTE, Table, isolated, peak_megabytes, seconds, times, wanted
from dbmine.integrations import spark as on_spark

CASES = [("orders 1000000", 0.0001), ("orders 10000000", 0.0001), ("survey 25000", 0.15)]


def _shuffled(spark):
    context = spark.sparkContext
    with urllib.request.urlopen(f"{context.uiWebUrl}/api/v1/applications/{context.applicationId}/stages") as page:
        return sum(stage["shuffleWriteBytes"] for stage in json.load(page))


def _race(file, support):
    from pyspark.ml.fpm import FPGrowth

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {"spark.driver.memory": "8g", "spark.driver.host": "127.0.0.1", "spark.ui.showConsoleProgress": "false"}
    spark = on_spark.session("local[*]", settings | {"spark.sql.shuffle.partitions": "8"})
    spark.sparkContext.setLogLevel("ERROR")
    frame, counts, figures = spark.read.parquet(file).repartition(4).cache(), [], []
    frame.count()
    miners = (
        lambda baskets, least: len(on_spark.mine_itemsets(baskets, items="items", min_support=least).materialize()),
        lambda baskets, least: FPGrowth(itemsCol="items", minSupport=least).fit(baskets).freqItemsets.count(),
    )
    for mine in miners:
        mine(frame.limit(5000).repartition(4), min(0.5, 30 * support))
        before = _shuffled(spark)
        taken = seconds(lambda mine=mine: counts.append(mine(frame, support)))
        figures.append((taken, (_shuffled(spark) - before) / MEGABYTE))
    spark.stop()
    return counts, figures, peak_megabytes()


def candidates():
    """What the other design would have to verify: the union of each partition's own frequent itemsets."""
    table = Table("Candidates from mining each partition apart", "data", "itemsets", "7 partitions", "64 partitions")
    for name, support in (("retail", 0.0005), ("T10I4D100K", 0.0005), ("chess", 0.7)):
        db, cells = dbmine.connect(), []
        datasets.load(db, name)
        for parts in (1, 7, 64):
            source = f"(SELECT *, hash(basket) % {parts} AS part FROM lines) BASKET basket ITEM item PER part"
            try:
                cells.append(
                    len(
                        db.sql(
                            f"SELECT DISTINCT items FROM (MINE ITEMSETS FROM {source} WITH (min_support = {support}))"
                        )
                    )
                )
            except dbmine.Error:
                cells.append("over 10,000,000 in all")
        table.row(f"{name} at {support}", *cells)


def main():
    if wanted("candidates"):
        candidates()
    columns = (
        "itemsets",
        "dbmine, s",
        "MLlib, s",
        "gain",
        "shuffled MB",
        "MLlib's",
        "Python driver's peak MB",
        "same count",
    )
    table = Table("Spark", "data", "lines", *columns)
    for name, support in CASES:
        if wanted(name):
            with tempfile.TemporaryDirectory() as folder, dbmine.connect() as db:
                datasets.load(db, name, text=True)
                lines, file = len(db.sql("FROM lines")), str(Path(folder, "baskets.parquet"))
                db.sql("SELECT list(DISTINCT item) AS items FROM lines GROUP BY basket").to_parquet(file)
                counts, ((ours, moved), (theirs, their_moved)), memory = isolated(_race, file, support, timeout=900)
            cells = (
                f"{ours:.1f}",
                f"{theirs:.1f}",
                times(theirs, ours),
                f"{moved:.0f}",
                f"{their_moved:.0f}",
                f"{memory:.0f}",
            )
            table.row(f"{name.split()[0]} at {support}", lines, counts[0], *cells, str(counts[0] == counts[1]))
