"""Closed and maximal itemsets, top-k, constraints, evaluation and recommendation."""

import dbmine
from benchmarks import datasets, exact
from benchmarks.harness import Table, isolated, median_seconds, ms, seconds, storing, times, wanted
from benchmarks.peers import PEERS, PyfimEclat, PyfimFpgrowth, Question

CONDENSED = [
    (data, False, Question(count, kind=kind))
    for data, counts in {
        "chess": (1279, 799),
        "accidents sample": (1500, 1000),
        "mushroom": (2, 2),
        "retail": (5, 5),
        "T40 sample": (50, 50),
    }.items()
    for kind, count in zip(("closed", "maximal"), counts, strict=True)
]
EVALUATE_BY_JOIN = """
    WITH wanted AS (
        SELECT rowid AS rule, side, unnest(items) AS item, len(items) AS size
        FROM rules, (VALUES (0, antecedent || consequent), (1, antecedent), (2, consequent)) AS sides(side, items)
        WHERE rowid % {share} = 0
    )
    SELECT rule, side, count(*) FROM (
        SELECT rule, side FROM wanted JOIN lines USING (item) GROUP BY rule, side, size, basket HAVING count(*) = size
    ) GROUP BY ALL
"""
RECOMMEND_BY_JOIN = """
    WITH held AS (SELECT basket, unnest(items) AS item FROM carts WHERE basket % {share} = 0), fired AS (
        SELECT basket, consequent[1] AS item, confidence
        FROM held JOIN (SELECT rowid AS rule, *, unnest(antecedent) AS item FROM rules) USING (item)
        GROUP BY basket, rule, antecedent, consequent, confidence HAVING count(*) = len(antecedent)
    )
    SELECT basket, item, max(confidence) AS best FROM fired ANTI JOIN held USING (basket, item) GROUP BY basket, item
    QUALIFY row_number() OVER (PARTITION BY basket ORDER BY best DESC) <= 5
"""
JOIN_SHARE = 20


def indexed(name):
    db = dbmine.connect()
    datasets.load(db, name)
    db.sql("CREATE MINING INDEX baskets ON lines BASKET basket ITEM item")
    return db


def _told_the_threshold(kind, name, count, confidence):
    """Only the mining call is timed, which leaves out ranking its rules."""
    peer = kind(Question(count, confidence - 1e-9))
    datasets.load(dbmine.connect(peer.connection), name)
    peer.prepare()
    return median_seconds(peer.mine, patience=0)


def top_k():
    table = Table("Top 100 rules by leverage", "data", "ideal count", "dbmine, ms", "PyFIM's call alone, ms", "gain")
    for name in ("retail", "chess"):
        db = indexed(name)
        ours, _ = storing(db, "MINE RULES FROM baskets WITH (top_k = 100, significance = NULL)")
        ((count, confidence),) = db.sql("SELECT min(count), min(confidence) FROM result").fetchall()
        theirs = [
            isolated(_told_the_threshold, kind, name, count, confidence, timeout=20)
            for kind in (PyfimEclat, PyfimFpgrowth)
        ]
        fastest = min((peer for peer in theirs if not isinstance(peer, str)), default=theirs[0])
        table.row(name, count, ms(ours), ms(fastest), times(fastest, ours))


def one_consequent():
    table = Table("One fixed consequent, confidence 0.9", "data", "consequent", "rules", "ms")
    for name, count, items in (("chess", 1598, (58, 11)), ("retail", 4, (39, 110))):
        db = indexed(name)
        for item in (None, *items):
            options = f"min_count = {count}, min_confidence = 0.9, max_results = 1e8, consequent = {item or 'NULL'}"
            taken, rules = storing(db, f"MINE RULES FROM baskets WITH ({options})")
            table.row(f"{name}, count {count}", str(item or "any"), rules, ms(taken))


def using_rules():
    db = indexed("T10I4D100K")
    db.sql("""
        CREATE TABLE rules AS MINE RULES FROM baskets WITH (min_count = 90)
        ORDER BY hash(antecedent, consequent) LIMIT 100000;
        CREATE TABLE carts AS SELECT basket, list(item) AS items FROM lines GROUP BY basket
    """)
    title = f"{len(db.sql('FROM rules')):,} rules on T10I4D100K; joins are scaled from 1/{JOIN_SHARE} of the work"
    table = Table(title, "task", "dbmine, ms", "SQL join, ms", "gain")

    def by_join(query):
        return JOIN_SHARE * seconds(
            lambda: db.sql(f"CREATE OR REPLACE TABLE joined AS {query.format(share=JOIN_SHARE)}")
        )

    ours, theirs = storing(db, "FROM evaluate_rules('baskets', 'rules')")[0], by_join(EVALUATE_BY_JOIN)
    table.row("evaluate", ms(ours), ms(theirs), times(theirs, ours))
    ours, theirs = storing(db, "FROM recommend('rules', 'carts')")[0], by_join(RECOMMEND_BY_JOIN)
    table.row("serve 100,000 carts", ms(ours), ms(theirs), times(theirs, ours))
    for copies in (3, 10):
        db.sql(f"CREATE OR REPLACE TABLE more AS SELECT carts.* FROM carts, range({copies})")
        table.row(f"serve {copies * 100_000:,} carts", ms(storing(db, "FROM recommend('rules', 'more')")[0]), "-", "-")


def main():
    exact.run(
        "Closed and maximal itemsets",
        CONDENSED,
        {name: kind for name, kind in PEERS.items() if "PyFIM" in name},
        patience=15,
    )
    for part in (top_k, one_consequent, using_rules):
        if wanted(part.__name__):
            part()
