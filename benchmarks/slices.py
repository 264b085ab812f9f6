"""Small questions of a large index in a database file, against the best way with no index."""

import tempfile
import time

import dbmine
from benchmarks import datasets
from benchmarks.harness import Table, median_seconds, ms, seconds, times, wanted
from dbmine.index.freshness import SETTLING_SECONDS

SHAPE, OPTIONS = "BASKET basket ITEM item", "WITH (min_support = 0.002, min_confidence = 0.05)"
QUESTIONS = {
    "rules for one week of 53": (
        f"MINE RULES FROM baskets WHERE week = 7 {OPTIONS}",
        f"MINE RULES FROM sales {SHAPE} WHERE week = 7 {OPTIONS}",
    ),
    "rules for one store of 100": (
        f"MINE RULES FROM baskets WHERE store = 7 {OPTIONS}",
        f"MINE RULES FROM sales {SHAPE} WHERE store = 7 {OPTIONS}",
    ),
    "one week, by function": (
        "FROM mine_rules('baskets', filter := 'week = 7', min_support := 0.002, min_confidence := 0.05)",
        f"MINE RULES FROM sales {SHAPE} WHERE week = 7 {OPTIONS}",
    ),
    "the baskets with two items": (
        "SELECT basket FROM matching_baskets('baskets', ['product number 1', 'product number 2'])",
        """SELECT basket FROM sales WHERE item IN ('product number 1', 'product number 2')
        GROUP BY basket HAVING count(DISTINCT item) = 2""",
    ),
}


def build(path, lines):
    with dbmine.connect(path) as db:
        db.register("generated", datasets.orders(lines))
        db.sql(f"""
            CREATE TABLE sales AS
            SELECT 'order ' || basket AS basket, 'product number ' || item AS item,
                basket * 530 // {lines} AS week, hash(basket) % 100 AS store
            FROM generated ORDER BY generated.basket;
            CREATE MINING INDEX baskets ON sales {SHAPE} KEEP (week, store)
        """)
    time.sleep(SETTLING_SECONDS)


def main():
    table = Table("Slices", "lines", "question", "first, ms", "in scans", "repeat, ms", "no index, ms", "gain")
    for lines in (size for size in (3_000_000, 30_000_000) if wanted(f"{size // 10**6}M")):
        with tempfile.TemporaryDirectory() as folder:
            build(path := f"{folder}/shop.duckdb", lines)
            for name, queries in QUESTIONS.items():
                with dbmine.connect(path) as db:
                    ours, theirs = (lambda query=query, db=db: db.sql(query).fetchall() for query in queries)
                    plain, first, repeat = median_seconds(theirs), seconds(ours), median_seconds(ours)
                    assert len(ours()) == len(theirs())
                    scan = median_seconds(lambda db=db: db.sql("FROM baskets__mining_check").fetchall())
                table.row(
                    f"{lines // 10**6}M",
                    name,
                    ms(first),
                    times(first, scan),
                    ms(repeat),
                    ms(plain),
                    times(plain, repeat),
                )
