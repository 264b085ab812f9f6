"""bought_together: hit rates on later baskets, and its time against a self-join."""

import tempfile

import numpy as np
import pandas as pd

import dbmine
from benchmarks import datasets
from benchmarks.harness import Table, isolated, ms, peak_megabytes, seconds, storing, wanted

K, RARE = 5, 20
SELF_JOIN = f"""
    WITH known AS (SELECT DISTINCT basket, item FROM lines WHERE NOT is_late)
    SELECT [a.item] AS antecedent, [b.item] AS consequent, count(*) AS score
    FROM known AS a JOIN known AS b ON a.basket = b.basket AND a.item != b.item GROUP BY a.item, b.item
    QUALIFY row_number() OVER (PARTITION BY a.item ORDER BY score DESC, b.item) <= {K}"""
BEST_SELLERS = f"""
    SELECT [a.item] AS antecedent, [b.item] AS consequent, b.count AS score
    FROM sold AS a, (FROM sold ORDER BY count DESC LIMIT {K + 1}) AS b WHERE a.item != b.item
    QUALIFY row_number() OVER (PARTITION BY a.item ORDER BY score DESC) <= {K}"""
RARE_HIT_RATE = f"""
    WITH tested AS (
        SELECT basket, item FROM (SELECT DISTINCT basket, item FROM lines WHERE is_late)
        QUALIFY count(*) OVER (PARTITION BY basket) > 1
    ), carts AS (FROM tested SEMI JOIN (FROM sold WHERE count < {RARE}) USING (item))
    SELECT count(DISTINCT (carts.basket, carts.item)) / (SELECT count(*) FROM carts)
    FROM carts JOIN result ON antecedent[1] = carts.item
    JOIN tested ON tested.basket = carts.basket AND tested.item = consequent[1]"""


def item_to_item(db):
    from implicit.nearest_neighbours import CosineRecommender
    from scipy.sparse import csr_matrix

    known = db.sql("SELECT DISTINCT basket, item FROM lines WHERE NOT is_late").df()
    (baskets, _), (items, names) = (pd.factorize(known[column]) for column in ("basket", "item"))
    model = CosineRecommender(K=K + 1)
    model.fit(csr_matrix((np.ones(len(items)), (baskets, items))), show_progress=False)
    pairs = model.similarity.tocoo()
    db.register("similar", pd.DataFrame({"x": names[pairs.row], "y": names[pairs.col], "score": pairs.data}))
    return 'SELECT [x] AS antecedent, [y] AS consequent, score FROM "similar" WHERE x != y'


def compare(name, table):
    db = dbmine.connect()
    datasets.load(db, name)
    db.sql("""
        CREATE OR REPLACE TABLE lines AS
        SELECT *, basket > (SELECT quantile_disc(DISTINCT basket, 0.75) FROM lines) AS is_late FROM lines;
        CREATE TABLE sold AS SELECT item, count(DISTINCT basket) FILTER (NOT is_late) AS count FROM lines GROUP BY item;
        CREATE MINING INDEX baskets ON lines BASKET basket ITEM item KEEP (is_late)
    """)
    methods = {"bought_together": f"FROM bought_together('baskets', {K}, filter := 'NOT is_late')"}
    methods |= {
        "confidence, by self-join": SELF_JOIN,
        "best sellers": BEST_SELLERS,
        "implicit, cosine": item_to_item(db),
    }
    for method, query in methods.items():
        taken, _ = storing(db, query, runs=2)
        ours = db.sql(f"FROM backtest('baskets', 'result', 'is_late', {K}) WHERE method = 'rules'").to_dicts()[0]
        rates = ours["hit_rate"], db.sql(RARE_HIT_RATE).fetchall()[0][0], ours["covered"]
        table.row(name, method, *(f"{rate:.3f}" for rate in rates), "-" if "implicit" in method else ms(taken))


def _build(path, lines):
    with dbmine.connect(path) as db:
        datasets.load(db, f"orders {lines}")
        db.sql("CREATE MINING INDEX baskets ON lines BASKET basket ITEM item")


def _ask(path):
    with dbmine.connect(path) as db:
        taken = seconds(lambda: db.sql("CREATE TABLE result AS FROM bought_together('baskets')"))
        return len(db.sql("FROM result")), ms(taken), f"{peak_megabytes():.0f}"


def main():
    table = Table("Partners", "data", "method", "hit rate", "for rare items", "covered", "ms")
    for name in filter(wanted, ("online retail", "retail")):
        compare(name, table)
    if wanted("30M"):
        with tempfile.TemporaryDirectory() as folder:
            isolated(_build, f"{folder}/shop.duckdb", 30_000_000, timeout=300)
            Table("30M lines", "rows", "ms", "peak MB").row(*isolated(_ask, f"{folder}/shop.duckdb", timeout=300))
