"""Public and generated data, each loaded as the table lines(basket, item)."""

import os
from pathlib import Path

import numpy as np
import pyarrow as pa

FILES = {
    "chess": "chess.dat.gz",
    "mushroom": "mushroom.dat.gz",
    "retail": "retail.dat.gz",
    "T10I4D100K": "T10I4D100K.dat.gz",
    "T40 sample": "T40I10D100K_first10000.dat.gz",
    "accidents sample": "accidents_first10000.dat.gz",
    "groceries": "groceries.csv",
    "adult baskets": "adult_arules_baskets.csv.gz",
}


def path(name):
    return str(Path(os.environ["DBMINE_DATA"], name))


def long_tail(rng, items, size, exponent=1.0, shift=20):
    weights = np.cumsum(1 / (np.arange(items) + shift) ** exponent)
    return np.searchsorted(weights, rng.random(size) * weights[-1])


def orders(lines, seed=0, first_basket=0, items=100_000):
    """Orders of about ten lines over a long tail of products. A third of the lines bring along a related product."""
    rng = np.random.default_rng(seed)
    picks = lines * 3 // 4
    baskets, products = rng.integers(lines // 10, size=picks), long_tail(rng, items, picks)
    followers = rng.integers(picks, size=lines - picks)
    related = (products[followers] // 4 * 4 + rng.integers(4, size=len(followers))) % items
    shuffled = rng.permutation(lines)
    return pa.table(
        {
            "basket": np.concatenate([baskets, baskets[followers]])[shuffled] + first_basket,
            "item": np.concatenate([products, related])[shuffled],
        }
    )


def survey(rows, seed=0, columns=40):
    """Long and dense: each row answers 40 questions, much as others of its hidden type do."""
    rng = np.random.default_rng(seed)
    usual = rng.choice(6, size=(8, columns), p=[0.6, 0.2, 0.1, 0.05, 0.03, 0.02])[rng.integers(8, size=rows)]
    answers = np.where(rng.random((rows, columns)) < 0.85, usual, rng.integers(6, size=(rows, columns)))
    return pa.table({"basket": np.repeat(np.arange(rows), columns), "item": (answers + 6 * np.arange(columns)).ravel()})


def clicks(sessions, seed=0, pages=20_000):
    """Short sessions, and a few crawlers that each visit thousands of pages."""
    rng = np.random.default_rng(seed)
    sizes = rng.geometric(0.2, sessions)
    sizes[:5] = 5000
    baskets = np.repeat(np.arange(sessions), sizes)
    return pa.table({"basket": baskets, "item": long_tail(rng, pages, len(baskets), 1.1, 5)})


GENERATORS = {"orders": orders, "survey": survey, "clicks": clicks}


def load(db, name, text=False):
    """`name` is a public data set, or a generator with its size, such as 'orders 1000000'."""
    if name == "online retail":
        source = f"""(
            SELECT InvoiceNo AS basket, Description AS item, Country AS country, hour(InvoiceDate) AS hour
            FROM '{path("online_retail.parquet")}' WHERE Quantity > 0 AND Description IS NOT NULL
        )"""
    elif name in FILES:
        item = "unnest(items)" + "::INTEGER" * (".dat" in FILES[name])
        source = f"(SELECT basket, {item} AS item FROM read_baskets('{path(FILES[name])}'))"
    else:
        generator, size = name.split()
        db.register("generated", GENERATORS[generator](int(size)))
        source = "generated"
    columns = "* REPLACE ('product number ' || item AS item)" if text else "*"
    db.sql(f"CREATE OR REPLACE TABLE lines AS SELECT {columns} FROM {source}")
    db.connection.unregister("generated")
