"""explain_rules and MINE DIFFERENCES, on shops whose causes are planted."""

import datetime

import numpy as np
import pytest
from helpers import count, fails, load, name, records, rows

SIZE = 6000


def background(seed):
    random = np.random.default_rng(seed)
    held = random.random((SIZE, 20)) < random.choice([0.05, 0.25], SIZE)[:, None]
    return random, [{chr(97 + item) for item in np.flatnonzero(row)} for row in held]


def add(baskets, items, chosen):
    for place in np.flatnonzero(chosen):
        baskets[place] |= set(items)


def explained(db, x, y):
    db.sql(f"CREATE OR REPLACE TABLE r AS SELECT ['{x}'] AS antecedent, ['{y}'] AS consequent")
    return records(db, "FROM explain_rules('b', 'r')")


@pytest.mark.parametrize("cause", ["store", "day", "heat"])
def test_the_planted_cause_comes_first(db, cause):
    random, baskets = background(1)
    days = np.datetime64("2024-01-01") + random.integers(0, 366, SIZE)
    columns = {"store": random.integers(0, 5, SIZE), "day": days, "heat": random.normal(15, 8, SIZE)}
    is_on = {"store": columns["store"] == 2, "day": days >= datetime.date(2024, 11, 1), "heat": columns["heat"] > 22}
    for item in "PQ":
        add(baskets, item, random.random(SIZE) < np.where(is_on[cause], 0.5, 0.02))
    load(db, baskets, **columns)
    first, second, *_ = explained(db, "P", "Q")
    assert first["context"] == cause
    assert first["explained"] > 0.6 > second["explained"]
    assert explained(db, "a", "b")[0]["context"] == "basket size"


def test_different_shoppers_are_told_from_substitutes(db):
    random, baskets = background(2)
    who, buys, picks = random.integers(0, 200, SIZE), random.random(SIZE) < 0.5, random.random(SIZE) < 0.5
    for item, chosen in {"P": who % 2 == 0, "Q": who % 2 == 1, "R": picks, "S": ~picks}.items():
        add(baskets, item, buys & chosen)
    load(db, baskets, who=who)
    db.sql("CREATE OR REPLACE MINING INDEX b ON t BASKET id ITEMS items CUSTOMER who")
    by_context = [{row["context"]: row["explained"] for row in explained(db, *pair)} for pair in ("PQ", "RS")]
    assert by_context[0]["who"] > 0.9
    assert by_context[1]["who"] < 0.1


def test_an_index_with_nothing_kept_says_so(db):
    load(db, background(3)[1])
    db.sql("CREATE TABLE r AS SELECT ['a'] AS antecedent, ['b'] AS consequent")
    fails(db, "FROM explain_rules('b', 'r')", "keeps no column", "KEEP")


def test_celsius_and_fahrenheit_give_the_same_rules(db):
    random, baskets = background(4)
    heat = random.integers(-10, 40, SIZE)
    add(baskets, "PQ", (heat > 25) & (random.random(SIZE) < 0.5))
    load(db, baskets, celsius=heat, fahrenheit=heat * 1.8 + 32, is_hot=heat > 25)
    contexts = "celsius <= 25", "fahrenheit <= 77", "NOT is_hot"
    options = "min_support = 0.03, max_length = 2, show_dropped = true"
    found = [rows(db, f"MINE CONTEXT RULES FROM b CONTEXT ({context}) WITH ({options})") for context in contexts]
    assert found[0] == found[1] == found[2]
    assert [row[-1] for row in found[0] if row[:2] == (["P"], ["Q"])] == ["support"]


def two_years(db, seed):
    """P goes with Q only in the second year, when R also sells three times as well. R goes with S in both."""
    random, baskets = background(seed)
    year = random.integers(2023, 2025, SIZE)
    p, r = random.random(SIZE) < 0.15, random.random(SIZE) < np.where(year == 2024, 0.15, 0.05)
    add(baskets, "P", p)
    add(baskets, "Q", random.random(SIZE) < np.where(p & (year == 2024), 0.6, 0.1))
    add(baskets, "R", r)
    add(baskets, "S", random.random(SIZE) < np.where(r, 0.6, 0.1))
    load(db, baskets, year=year, coin=random.integers(0, 3, SIZE))
    return baskets, year


@pytest.mark.parametrize("seed", range(3))
def test_a_changed_association_is_found_and_a_better_seller_is_not(db, seed):
    baskets, year = two_years(db, seed)
    found = records(db, "MINE DIFFERENCES FROM b PER year")
    assert {frozenset(name(row)) for row in found} == {frozenset("P=>Q")}
    for row in found:
        inside = [year[place] == row["year"] for place, basket in enumerate(baskets) if {"P", "Q"} <= basket]
        assert (row["count"], row["others_count"]) == (sum(inside), len(inside) - sum(inside))
        assert (row["adjusted_lift"] > row["others_adjusted_lift"]) == (row["year"] == 2024)
    expected = rows(db, "MINE DIFFERENCES FROM b PER year")
    assert rows(db, "FROM mine_differences('b', per := 'year')") == expected
    assert rows(db, "MINE DIFFERENCES FROM t ITEMS items PER year") == expected
    assert count(db, "MINE DIFFERENCES FROM b PER coin") == 0


def test_differences_need_two_groups(db):
    two_years(db, 0)
    fails(db, "MINE DIFFERENCES FROM b", "needs PER")
    fails(db, "MINE DIFFERENCES FROM b WHERE year = 2024 PER year", "Every basket has", "2024")
