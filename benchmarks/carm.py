"""Negative rules, context, and PER."""

from collections import Counter

import numpy as np
import pyarrow as pa

import dbmine
from benchmarks import datasets
from benchmarks.harness import Table, isolated, median_seconds, ms, peak_megabytes, storing, times, wanted
from benchmarks.peers import PyfimFpgrowth, Question, basket_lists

# The source and shape, the support, the most items in a rule, and a context.
CASES = {
    "adult": ("'{}/adult.csv.gz'", "COLUMNS (*) MISSING ('?') KEEP (age)", 0.05, 4, "age BETWEEN 25 AND 55"),
    "bike_hour": (
        "'{}/bike_hour.csv'",
        "COLUMNS (* EXCLUDE (instant, dteday)) KEEP (temp)",
        0.02,
        4,
        "temp BETWEEN 0.3 AND 0.6",
    ),
    "online retail": (None, "BASKET basket ITEM item KEEP (min(hour) AS hour)", 0.015, 3, "hour BETWEEN 10 AND 15"),
    "retail": (None, "BASKET basket ITEM item KEEP (basket % 97 AS drift)", 0.005, 3, "drift BETWEEN 15 AND 80"),
}


def indexed(name):
    """A database with the index `baskets`, and the table `lines` of the same items."""
    db, (file, shape, *_) = dbmine.connect(), CASES[name]
    if file is None:
        datasets.load(db, name)
    else:
        db.sql(f"CREATE TABLE wide AS FROM {file.format(datasets.path(''))}")
    db.sql(f"CREATE MINING INDEX baskets ON {'wide' if file else 'lines'} {shape}")
    if file:
        db.sql(
            "CREATE TABLE lines AS SELECT basket, item FROM index_items('baskets'), matching_baskets('baskets', [item])"
        )
    return db


def _ours(name, support=None):
    _, _, usual, length, _ = CASES[name]
    options = f"min_support = {support or usual}, max_length = {length}, significance = NULL"
    return *storing(indexed(name), f"MINE NEGATIVE RULES FROM baskets WITH ({options})"), peak_megabytes()


def _complemented(name):
    """Baskets of item numbers, where n + m stands for the absence of frequent item n; and each item's column."""
    db, support = indexed(name), CASES[name][2]
    baskets = basket_lists(db.connection)
    counts = Counter(item for basket in baskets for item in set(basket))
    items = [item for item, count in counts.items() if count / len(baskets) >= support]
    numbers = {item: number for number, item in enumerate(items)}
    held = np.zeros((len(baskets), len(items)), bool)
    for row, basket in enumerate(baskets):
        held[row, [numbers[item] for item in basket if item in numbers]] = True
    columns = dict(db.sql("SELECT item, coalesce(\"column\", item::VARCHAR) FROM index_items('baskets')").fetchall())
    return db, np.hstack([held, ~held]), [columns[item] for item in items]


def _keep_and_store(db, rules, columns):
    size = len(columns)
    kept = [
        rule
        for rule in rules
        if rule[2] > 1 + 1e-12 and all(columns[item] != columns[rule[0] - size] for item in rule[1])
    ]
    db.register(
        "found", pa.table(dict(zip(("consequent", "antecedent", "lift"), zip(*kept, strict=True), strict=True)))
    )
    db.sql("CREATE OR REPLACE TABLE result AS FROM found")


def _pyfim(name):
    import fim

    (db, held, columns), (_, _, support, length, _) = _complemented(name), CASES[name]
    rows = [np.flatnonzero(row).tolist() for row in held]
    sides = {item: "a" if item < len(columns) else "c" for item in range(2 * len(columns))}
    limits = {"supp": 100 * support, "conf": 0, "zmin": 2, "zmax": length, "mode": "o", "report": "l", "appear": sides}
    taken = min(
        median_seconds(lambda mine=mine: _keep_and_store(db, mine(rows, target="r", **limits), columns), patience=0)
        for mine in (fim.eclat, fim.fpgrowth)
    )
    return taken, len(db.sql("FROM result"))


def _mlxtend(name):
    import pandas as pd
    from mlxtend.frequent_patterns import association_rules, fpgrowth

    (db, held, columns), (_, _, support, length, _) = _complemented(name), CASES[name]

    def mine():
        rules = association_rules(
            fpgrowth(pd.DataFrame(held), support, max_len=length), len(held), metric="lift", min_threshold=1
        )
        sides = zip(rules["consequents"], rules["antecedents"], rules["lift"], strict=True)
        negative = ((min(y), list(x), lift) for y, x, lift in sides if len(y) == 1 and min(y) >= len(columns) > max(x))
        _keep_and_store(db, negative, columns)

    return median_seconds(mine, patience=0), len(db.sql("FROM result"))


def negative_rules():
    table = Table(
        "Negative rules, repeat question",
        "data",
        "rules",
        "dbmine, ms",
        "PyFIM, ms",
        "mlxtend, ms",
        "gain",
        "same count",
    )
    for name in filter(wanted, CASES):
        ours, rules, _ = isolated(_ours, name, timeout=300)
        theirs = [isolated(_pyfim, name, timeout=90), isolated(_mlxtend, name, timeout=12)]
        finished = [peer for peer in theirs if not isinstance(peer, str)]
        cells = (peer if isinstance(peer, str) else ms(peer[0]) for peer in theirs)
        gain = times(min(finished)[0], ours) if finished else "-"
        table.row(name, rules, ms(ours), *cells, gain, str(all(peer[1] == rules for peer in finished)))
    table = Table("Negative rules on retail: memory follows the result", "min_support", "rules", "ms", "peak MB")
    for support in (0.005, 0.002, 0.001) if wanted("retail") else ():
        taken, rules, memory = isolated(_ours, "retail", support, timeout=300)
        table.row(support, rules, ms(taken), f"{memory:.0f}")


def context():
    table = Table("Context rules", "data", "rules", "without CONTEXT, ms", "rules", "with it, ms", "cost")
    for name in filter(wanted, CASES):
        db, (_, _, support, length, ranges) = indexed(name), CASES[name]
        (without, plain), (taken, rules) = (
            storing(
                db, f"MINE CONTEXT RULES FROM baskets {clause} WITH (min_support = {support}, max_length = {length})"
            )
            for clause in ("", f"CONTEXT ({ranges})")
        )
        table.row(name, plain, ms(without), rules, ms(taken), times(taken, without))


def per_country():
    db = dbmine.connect()
    datasets.load(db, "online retail")
    db.sql("CREATE MINING INDEX baskets ON lines BASKET basket ITEM item KEEP (country)")
    baskets = "SELECT country, list(item) AS items FROM lines GROUP BY basket, country"
    grouped = f"SELECT list(items) FROM ({baskets}) GROUP BY country"
    countries = db.sql(grouped).to_arrow_table()[0].to_pylist()
    table = Table(
        f"PER over {len(countries)} countries, repeat question",
        "min_support",
        "rules",
        "dbmine, ms",
        "PyFIM loop, ms",
        "gain",
        "same count",
    )
    peer = PyfimFpgrowth(None)
    peer.item_type = pa.string()
    for support in (0.01, 0.005, 0.002):

        def loop(support=support):
            found = []
            for peer.rows in countries:
                peer.baskets = len(peer.rows)
                peer.question = Question(max(5, int(np.ceil(support * peer.baskets - 1e-9))), 0.5, max_length=4)
                found += peer.mine()
            peer.store(found)

        options = f"min_support = {support}, min_count = 5, min_confidence = 0.5, max_length = 4"
        ours, rules = storing(db, f"MINE RULES FROM baskets PER country WITH ({options})")
        theirs = median_seconds(loop, peer.reset)
        table.row(
            support,
            rules,
            ms(ours),
            ms(theirs),
            times(theirs, ours),
            str(len(peer.connection.table("result")) == rules),
        )


def main():
    negative_rules()
    context()
    if wanted("per country"):
        per_country()
