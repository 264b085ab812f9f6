"""Whether the answers are real: on shuffled data, on simulated shops, and on other customers."""

import time

import numpy as np
import pyarrow as pa

import dbmine
from benchmarks import datasets, shops
from benchmarks.harness import Table, ms, storing, times, wanted
from benchmarks.pareto import WIDE, indexed

SHUFFLES = {"groceries": 100, "retail": 20, "online retail": 20}
GUARDED = {
    "findings": "FINDINGS FROM baskets",
    "top-k": "RULES FROM baskets WITH (top_k = 20)",
    "Pareto": "PARETO RULES FROM baskets",
    "negative": "NEGATIVE RULES FROM baskets WITH (min_support = 0.002)",
    "context": "CONTEXT RULES FROM baskets WITH (min_support = 0.002, significance = 0.05)",
}
UNGUARDED = "RULES FROM baskets WITH (top_k = {}, rank_by = '{}', max_length = 3, min_count = 10, significance = NULL)"


def found(db, question):
    return db.sql(f"MINE {question}").to_dicts()


def shuffles():
    table = Table("Shuffled data: runs that gave any rule", "data", "runs", *GUARDED)
    for name, runs in SHUFFLES.items():
        db = dbmine.connect()
        datasets.load(db, name)
        numbered = "SELECT DISTINCT dense_rank() OVER (ORDER BY basket), dense_rank() OVER (ORDER BY item) FROM lines"
        baskets, items = db.sql(f"{numbered} ORDER BY ALL").fetchnumpy().values()
        false = np.zeros(len(GUARDED), int)
        for seed in range(runs):
            db.register("shuffled", pa.table({"basket": baskets, "item": shops.shuffle(baskets, items, seed)}))
            db.sql("CREATE OR REPLACE TEMP MINING INDEX baskets ON shuffled BASKET basket ITEM item")
            false += [bool(found(db, question)) for question in GUARDED.values()]
        table.row(name, runs, *false.tolist())


def itemset(rule):
    return frozenset(rule["antecedent"] + rule["consequent"])


def score(rules, planted):
    """The patterns found, and the itemsets that are not part of one. Any two of a triple stand for it."""
    claims = {(itemset(rule), rule.get("direction", "together")) for rule in rules}
    hits = [
        [pattern for pattern, way in planted.items() if items <= pattern and way == claim] for items, claim in claims
    ]
    return len({pattern for patterns in hits for pattern in patterns}), hits.count([])


def simulations(seeds=5):
    questions = {
        "findings": "FINDINGS FROM baskets GIVEN month WITH (top_k = 40)",
        "with no GIVEN or CUSTOMER": "FINDINGS FROM shop BASKET basket ITEM item WITH (top_k = 40)",
        "leverage": UNGUARDED.format(40, "leverage"),
        "lift": UNGUARDED.format(40, "lift"),
    }
    table, db = (
        Table(f"{seeds} shops of 20 patterns: found, false (most in one shop)", "shop", *questions),
        dbmine.connect(),
    )
    for generator in shops.GENERATORS:
        scores = []
        for seed in range(seeds):
            shop = shops.simulated(generator, seed)
            db.register("shop", shop.lines)
            shape = "BASKET basket ITEM item CUSTOMER customer KEEP (month)"
            db.sql(f"CREATE OR REPLACE TEMP MINING INDEX baskets ON shop {shape}")
            scores.append([score(found(db, question), shop.planted) for question in questions.values()])
        totals, worst = np.sum(scores, axis=0), np.max(scores, axis=0)
        table.row(
            generator, *(f"{hits}, {false} ({most})" for (hits, false), (_, most) in zip(totals, worst, strict=True))
        )


def customers_index(db, keep="", where="true"):
    db.sql(f"""
        CREATE OR REPLACE TABLE sales AS FROM '{datasets.path("online_retail.parquet")}'
        WHERE Quantity > 0 AND Description IS NOT NULL AND CustomerID IS NOT NULL AND {where};
        CREATE OR REPLACE MINING INDEX baskets ON sales BASKET InvoiceNo ITEM Description CUSTOMER CustomerID {keep}
    """)


def replication():
    questions = {"findings": "FINDINGS FROM baskets WITH (top_k = 50)"}
    questions |= {measure: UNGUARDED.format(50, measure) for measure in ("leverage", "lift")}
    table, db = Table("Online Retail: of one half's top 50, passing in the other", "half", *questions), dbmine.connect()
    halves = []
    for half in range(2):
        customers_index(db, where=f"CustomerID % 2 = {half}")
        tops = [list(map(itemset, found(db, question))) for question in questions.values()]
        halves.append((tops, set(map(itemset, found(db, "FINDINGS FROM baskets WITH (top_k = NULL)")))))
    for half, (tops, _) in enumerate(halves):
        cells = (f"{sum(items in halves[1 - half][1] for items in top)} ({len(set(top))} distinct)" for top in tops)
        table.row(half + 1, *cells)


def speed():
    table = Table("MINE FINDINGS with no options", "data", "findings", "ms")
    for name in [*datasets.FILES, "online retail", *WIDE]:
        taken, rows = storing(indexed(name), "MINE FINDINGS FROM baskets", runs=2)
        table.row(name, rows, ms(taken))
    db = dbmine.connect()
    db.register("noise", pa.table({f"c{seed}": np.random.default_rng(seed).random(100_000) for seed in range(20)}))
    taken, rows = storing(db, "MINE FINDINGS FROM noise COLUMNS (*)", runs=2)
    table.row("100,000 rows of 20 noise columns, with no index", rows, ms(taken))
    for lines in (1_000_000, 10_000_000):
        taken, rows = storing(indexed(f"orders {lines}"), "MINE FINDINGS FROM baskets", runs=2)
        table.row(f"orders, {lines:,} lines", rows, ms(taken))


def differences(splits=100):
    db = dbmine.connect()
    customers_index(db, "KEEP (min(InvoiceDate) AS day)")
    questions = (f"DIFFERENCES FROM baskets PER hash(CustomerID, {seed}) % 2 AS half" for seed in range(splits))
    false = sum(bool(found(db, question)) for question in questions)
    ours, plain = (
        storing(db, f"MINE {miner} FROM baskets PER day >= '2011-07-01' AS is_late")[0]
        for miner in ("DIFFERENCES", "FINDINGS")
    )
    table = Table("Differences on Online Retail", "random splits", "with any", "by half-year, ms", "of FINDINGS' time")
    table.row(splits, false, ms(ours), times(ours, plain))


def _planted_cause_comes_first(db, seed, size=5000):
    random = np.random.default_rng(seed)
    held = random.random((size, 30)) < random.choice([0.04, 0.2], size)[:, None]
    columns = {f"c{n}": random.random(size) if n % 2 else random.integers(0, 3 + n, size) for n in range(10)}
    cause = f"c{seed % 10}"
    is_on = columns[cause] > 0.75 if seed % 2 else columns[cause] == 1
    held[:, :2] |= is_on[:, None] & (random.random((size, 2)) < random.uniform(0.2, 0.5))
    db.register("shop", pa.table(columns | {"items": [np.flatnonzero(row) for row in held]}))
    db.sql(f"CREATE OR REPLACE TEMP MINING INDEX shop ON shop ITEMS items KEEP ({', '.join(columns)})")
    rule = "WITH rule AS (SELECT [0] AS antecedent, [1] AS consequent)"
    return db.sql(f"{rule} SELECT context FROM explain_rules('shop', 'rule') WHERE context LIKE 'c%'").fetchall()[
        0
    ] == (cause,)


# expected_count for pairs, as docs/methods.md defines it, with one context.
EXPECTED_IN_SQL = """
    WITH cells AS (SELECT context, size, count(*) AS n FROM sized GROUP BY ALL),
    singles AS (SELECT item, context, size, count(*) AS n FROM entries JOIN sized USING (basket) GROUP BY ALL),
    joints AS (
        SELECT x, y, context, size, count(*) AS n FROM pairs JOIN entries AS a ON a.item = x
        JOIN entries AS b ON b.item = y AND b.basket = a.basket JOIN sized ON sized.basket = a.basket GROUP BY ALL
    ), moves AS (
        SELECT x, y, context, size, -n AS baskets, 0 AS a, 0 AS b FROM pairs JOIN singles ON item = x
        UNION ALL SELECT x, y, context, size - 1, n, n, 0 FROM pairs JOIN singles ON item = x
        UNION ALL SELECT x, y, context, size, 0, 0, n FROM pairs JOIN singles ON item = y
        UNION ALL SELECT x, y, context, size, 0, 0, -n FROM joints
        UNION ALL SELECT x, y, context, size - 1, 0, 0, n FROM joints
    )
    SELECT x, y, sum(a * b / greatest(baskets + coalesce(n, 0), 1)) FROM (
        SELECT x, y, context, size, sum(baskets) AS baskets, sum(a) AS a, sum(b) AS b FROM moves GROUP BY ALL
    ) LEFT JOIN cells USING (context, size) GROUP BY ALL
"""


def explaining(runs=100):
    db = dbmine.connect()
    first = sum(_planted_cause_comes_first(db, seed) for seed in range(runs))
    kept = {"country": "min(Country)"} | {part: f"{part}(min(InvoiceDate))" for part in ("month", "dayofweek", "hour")}
    customers_index(db, f"KEEP ({', '.join(f'{value} AS {name}' for name, value in kept.items())})")
    db.sql("""
        CREATE TABLE rules AS SELECT antecedent, consequent
        FROM (MINE RULES FROM baskets WITH (top_k = 1000, max_length = 2));
        CREATE TABLE pairs AS SELECT antecedent[1] AS x, consequent[1] AS y FROM rules;
        CREATE TABLE entries AS SELECT DISTINCT InvoiceNo AS basket, Description AS item FROM sales
    """)
    ours, _ = storing(db, "FROM explain_rules('baskets', 'rules')")
    start = time.perf_counter()
    for context in ("min(CustomerID)", *kept.values()):
        sized = f"""SELECT InvoiceNo AS basket, {context} AS context, count(DISTINCT Description) AS size
            FROM sales GROUP BY basket"""
        db.sql(f"CREATE OR REPLACE TABLE sized AS {sized}; CREATE OR REPLACE TABLE expected AS {EXPECTED_IN_SQL}")
    theirs = time.perf_counter() - start
    table = Table("explain_rules", "simulations", "cause first", "1,000 rules by 5 contexts, ms", "SQL, ms", "gain")
    table.row(runs, first, ms(ours), ms(theirs), times(theirs, ours))


def main():
    for part in (shuffles, simulations, replication, speed, differences, explaining):
        if wanted(part.__name__):
            part()
