"""Spark runs on loopback, with two executor processes."""

import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from helpers import rows, with_options

import dbmine
from dbmine.integrations import spark as on_spark

pyspark = pytest.importorskip("pyspark")
pytestmark = [pytest.mark.extras, pytest.mark.xdist_group("spark")]

RULES = {"min_support": 0.01, "min_confidence": 0.3, "max_consequent": 2}


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_HOME", str(Path(pyspark.__file__).parent))
        patch.setenv("SPARK_WORKER_DIR", str(tmp_path_factory.mktemp("work")))
        settings = {
            "spark.ui.enabled": "false",
            "spark.driver.host": "127.0.0.1",
            "spark.sql.shuffle.partitions": "4",
            "spark.task.maxFailures": "3",
        }
        session = on_spark.session("local-cluster[2, 1, 1024]", settings)
        yield session
        session.stop()


@pytest.fixture(scope="module")
def lines():
    rng = random.Random(0)
    baskets = [[f"i{int(rng.expovariate(0.15))}" for _ in range(rng.randrange(1, 9))] for _ in range(1500)]
    pairs = [(key, item) for key, basket in enumerate(baskets) for item in basket] + [(None, "i1"), (9999, None)]
    return pa.table(list(zip(*pairs, strict=True)), names=["basket", "the item"])


def local(db, lines, miner, options):
    db.register("lines", lines)
    return rows(db, f'MINE {miner} FROM lines BASKET basket ITEM "the item" {with_options(options)}')


def ordered(result):
    return sorted(result.fetchall(), key=repr)


@pytest.mark.parametrize(("partitions", "shards"), [(1, 1), (7, 7), (64, 3)])
def test_the_same_rules_as_on_one_machine(spark, db, lines, partitions, shards):
    lists = db.connection.from_arrow(lines).filter("basket IS NOT NULL").aggregate('basket, list("the item") AS items')
    # One partition holds most baskets; the others hold a few each, or none.
    frame = spark.createDataFrame(lists.to_arrow_table()).selectExpr("*", "IF(basket < 40, basket, 0) AS skew")
    result = on_spark.mine_rules(frame.repartition(partitions, "skew"), items="items", shards=shards, **RULES)
    assert ordered(result) == local(db, lines, "RULES", RULES) != []
    expected = db.sql('MINE RULES FROM lines BASKET basket ITEM "the item" WITH (min_count = 99)')
    assert (result.columns, result.types) == (expected.columns, expected.types)


@pytest.mark.parametrize(
    ("miner", "options"),
    [
        ("itemsets", {"min_count": 4, "exclude": ["i0"]}),
        ("itemsets", {"min_count": 4, "max_length": 1}),
        ("itemsets", {"min_support": 0.99}),
        (
            "rules",
            {
                "min_count": 9,
                "antecedent": ["i0", "i1", "i2"],
                "consequent": ["i1", "i3", "i4"],
                "max_consequent": None,
            },
        ),
        ("rules", {"min_count": 5, "min_lift": 1.1, "max_length": 2, "significance": 1.0}),
    ],
)
def test_options_on_the_long_shape(spark, db, lines, miner, options):
    result = getattr(on_spark, f"mine_{miner}")(
        spark.createDataFrame(lines), basket="basket", item="the item", **options
    )
    assert ordered(result) == local(db, lines, miner, options)
    assert on_spark.to_spark(result, spark).count() == len(result)


def test_a_task_that_fails_is_retried(spark, db, lines, tmp_path, monkeypatch):
    from dbmine.integrations.spark import workers

    class FailingOnce(workers.Sharding):
        def deal(self, batches):
            for batch in super().deal(batches):
                yield batch
                if pyspark.TaskContext.get().attemptNumber() == 0:
                    (tmp_path / "failed").touch()
                    raise RuntimeError("the disk hiccuped")

    monkeypatch.setattr(workers, "Sharding", FailingOnce)
    result = on_spark.mine_rules(spark.createDataFrame(lines), basket="basket", item="the item", **RULES)
    assert (tmp_path / "failed").exists()
    assert ordered(result) == local(db, lines, "RULES", RULES)


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ({"items": "items", "min_count": 1, "max_results": 1000}, "max_results = 1,000"),
        ({"items": "items", "top_k": 5}, "not available on Spark"),
        ({"items": "items", "min_suport": 1}, "Did you mean 'min_support'"),
        ({"items": "itms", "min_count": 1}, "Did you mean 'items'"),
        ({"items": "id", "min_count": 1}, "needs an array"),
        ({"items": "items"}, "min_support"),
    ],
)
def test_errors(spark, arguments, phrase):
    with pytest.raises(dbmine.Error, match=phrase):
        on_spark.mine_itemsets(spark.range(1).selectExpr("id", "sequence(1, 30) AS items"), **arguments)


def test_collated_items_are_refused(spark):
    with pytest.raises(dbmine.Error, match="UTF8_LCASE"):
        on_spark.mine_itemsets(
            spark.sql("SELECT array('a' COLLATE UTF8_LCASE, 'A') AS items"), items="items", min_count=1
        )


def test_large_arrow_types_and_a_refusal_to_cache(spark, db, lines, monkeypatch):
    def refuse(*arguments):
        raise pyspark.errors.PySparkException("PERSIST TABLE is not supported")

    frame = spark.createDataFrame(lines)
    monkeypatch.setattr(type(frame), "persist", refuse)
    spark.conf.set("spark.sql.execution.arrow.useLargeVarTypes", "true")
    try:
        with pytest.warns(dbmine.Notice, match="Skipped 1 row"):
            result = on_spark.mine_rules(frame, basket="basket", item="the item", **RULES)
    finally:
        spark.conf.unset("spark.sql.execution.arrow.useLargeVarTypes")
    assert ordered(result) == local(db, lines, "RULES", RULES)


def test_no_rows(spark):
    assert len(on_spark.mine_rules(spark.range(0), basket="id", item="id", min_count=1)) == 0


def test_a_missing_extra_or_java(monkeypatch):
    monkeypatch.setenv("JAVA_HOME", os.devnull)
    with pytest.raises(dbmine.Error, match="needs Java"):
        on_spark.session()
    monkeypatch.setitem(sys.modules, "pyspark", None)
    with pytest.raises(dbmine.Error, match="`spark` extra"):
        on_spark.mine_rules(None, items="items", min_count=1)


def test_the_core_never_imports_spark():
    script = "import sys, dbmine.engine.prefetch, dbmine.cli; dbmine.connect(); sys.exit('pyspark' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_the_guard_allows_for_basket_size_as_on_one_machine(spark, db):
    random = np.random.default_rng(0)
    held = random.random((3000, 15)) < random.choice([0.05, 0.4], 3000)[:, None]
    held[:, 1] |= held[:, 0] & (random.random(3000) < 0.6)
    held[:, 2] |= held[:, 0] & held[:, 1] & (random.random(3000) < 0.9)
    lines = pa.table(dict(zip(("basket", "item"), np.nonzero(held), strict=True)))
    db.register("lines", lines)
    expected = rows(db, "MINE RULES FROM lines BASKET basket ITEM item WITH (min_count = 20, significance = 0.05)")
    frame = spark.createDataFrame(lines).repartition(3)
    on_spark.mine_rules(
        frame, basket="basket", item="item", min_count=20, significance=0.05, connection=db.connection
    ).to_table("r")
    assert rows(db, "FROM r") == expected
    assert 2 <= len(expected) < 15
