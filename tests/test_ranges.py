"""Ranges of a wide table's numbers: found by the search, and counted rightly by every function that takes rules."""

import re

import numpy as np
import pyarrow as pa
import pytest
from helpers import count, fails, one, records
from hypothesis import given, settings
from hypothesis import strategies as st


def plant(db, low=3, high=7, seed=0, rate=0.8):
    random = np.random.default_rng(seed)
    hour, heat = random.integers(0, 12, 3000), random.random(3000)
    is_busy = random.random(3000) < np.where((low <= hour) & (hour <= high), rate, 0.15)
    columns = {"hour": hour, "heat": heat, "sky": random.choice(["clear", "grey"], 3000)}
    db.register("frame", pa.table(columns | {"demand": np.where(is_busy, "busy", "calm"), "id": np.arange(3000)}))
    db.sql("CREATE OR REPLACE TABLE t AS FROM frame")
    db.sql("CREATE OR REPLACE MINING INDEX b ON t BASKET id COLUMNS (hour BINS NONE, heat BINS 8, sky, demand)")


def condition(item):
    column, value = item.split("=")
    if not (ends := re.fullmatch(r"([\[(])(.+), (.+)([\])])", value)):
        return f"{column}::VARCHAR = '{value}'"
    above, below = {"[": ">=", "(": ">"}[ends[1]], {"]": "<=", ")": "<"}[ends[4]]
    return f"{column} {above} '{ends[2]}'::DOUBLE AND {column} {below} '{ends[3]}'::DOUBLE"


def holders(db, items):
    return count(db, f"FROM t WHERE {' AND '.join(map(condition, items))}")


@settings(max_examples=10)
@given(st.integers(0, 7), st.integers(1, 4), st.integers(0, 99))
def test_a_planted_interval_is_recovered(shared_db, low, width, seed):
    plant(shared_db, low, low + width, seed)
    best = records(shared_db, "MINE FINDINGS FROM b WITH (consequent = ['demand=busy'], min_lift = 1)")[0]
    (item,) = best["antecedent"]
    assert one(shared_db, f"SELECT [min(hour), max(hour)] FROM t WHERE {condition(item)}") == [low, low + width]


@pytest.mark.parametrize(
    "question",
    [
        "FINDINGS FROM b",
        "FINDINGS FROM t COLUMNS (hour, heat, demand)",
        "FINDINGS FROM b WITH (consequent = ['hour'])",
        "PARETO RULES FROM b WITH (method = 'evolve', generations = 20)",
        "PARETO RULES FROM b WITH (method = 'exact', max_length = 2)",
    ],
)
def test_counts_are_those_of_the_labels(db, question):
    plant(db)
    found = records(db, f"MINE {question}")
    assert any(", " in item for row in found for item in row["antecedent"] + row["consequent"])
    for row in found[:15]:
        sides = row["antecedent"] + row["consequent"], row["antecedent"], row["consequent"]
        assert [holders(db, side) for side in sides] == [row["count"], row["antecedent_count"], row["consequent_count"]]


@pytest.mark.parametrize("miner", ["FINDINGS", "PARETO RULES"])
def test_noise_gives_nothing(db, miner):
    plant(db, rate=0.15)
    assert count(db, f"MINE {miner} FROM b") == 0


def test_functions_that_take_rules_count_ranges(db):
    plant(db)
    db.sql("CREATE TABLE found AS MINE FINDINGS FROM b WITH (consequent = ['demand=busy'], top_k = 1, min_lift = 1)")
    (rule,) = records(db, "FROM found")
    assert rule["antecedent"] == ["hour=[3, 7]"]
    assert one(db, "SELECT count FROM evaluate_rules('b', 'found')") == rule["count"]
    assert count(db, "FROM rule_baskets('b', 'found')") == rule["count"]
    assert count(db, "FROM matching_baskets('b', ['hour=[3, 7]'])") == rule["antecedent_count"]
    db.sql("CREATE TABLE carts AS FROM (VALUES (1, ['hour=4']), (2, ['hour=8'])) v(basket, items)")
    assert db.sql("SELECT basket, item FROM recommend('found', 'carts')").fetchall() == [(1, "demand=busy")]
    assert (
        one(db, "SELECT max(count) FROM (MINE RULES FROM b WITH (min_count = 1, antecedent = ['hour=[3, 7]']))") < 300
    )


def test_a_range_that_cannot_be_counted_is_refused(db):
    plant(db)
    fails(db, "FROM matching_baskets('b', ['heat=[0.123, 0.9)'])", "cuts through the bin")
    fails(db, "FROM matching_baskets('b', ['sky=[1, 3]'])", "sky holds text")
    fails(db, "MINE FINDINGS FROM b WITH (antecedent = ['sky=[1, 3]'])", "sky holds text")
    fails(db, "MINE FINDINGS FROM t COLUMNS (sky BINS 4, demand)", "sky")


def test_backtest_counts_a_suggested_range(db):
    plant(db)
    db.sql("CREATE TABLE r AS SELECT ['demand=busy'] AS antecedent, ['hour=[3, 7]'] AS consequent, 1 AS confidence")
    ours = records(db, "FROM backtest('b', 'r', 'id >= 0')")[0]
    assert ours["hit_rate"] == holders(db, ["demand=busy", "hour=[3, 7]"]) / ours["carts"]
