"""The guard, with basket sizes, GIVEN and customers, against tests/guard_oracle.py and statsmodels."""

import math
import string

import numpy as np
import pyarrow as pa
import pytest
from helpers import count, fails, load, name, records, rows, rules, with_options
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import Oracle
from statsmodels.stats.contingency_tables import StratifiedTable

import dbmine

ITEMS = "abcdefghijk"
PARENTS = {"a": "X", "c": "X", "d": "Y", "X": "Y"}


@st.composite
def trips(draw):
    """Baskets of very different sizes, with planted pairs, a triple, rivals, a season and one customer's habit."""
    random, size = np.random.default_rng(draw(st.integers(0, 9999))), draw(st.sampled_from([150, 400, 900]))
    seasons, customers = random.integers(0, 3, size), random.integers(0, size // 4, size)
    appetite = random.choice(draw(st.sampled_from([(1, 1), (0.3, 1, 2.5), (0.1, 0.1, 3)])), size)
    held = random.random((size, len(ITEMS))) < appetite[:, None] * random.uniform(0.03, 0.35, len(ITEMS))
    held[:, 1] |= held[:, 0] & (random.random(size) < draw(st.sampled_from([0, 0.5, 0.9])))
    held[:, 2] |= held[:, 0] & held[:, 3]
    held[:, 4] &= ~held[:, 5]
    held[:, 6:8] |= (seasons == 0)[:, None] & (random.random((size, 2)) < 0.7)
    customers[: size // 12], held[: size // 12, 8:10] = 0, True
    baskets = [{ITEMS[item] for item in np.flatnonzero(row)} for row in held]
    strata = [(None, "spring", "summer")[season] for season in seasons]
    return baskets, strata, [None if customer % 7 == 6 else int(customer) for customer in customers]


def prepare(db, data, shop, parents=None):
    """Index the shop. Return its oracle, and what follows FROM in a statement."""
    baskets, seasons, customers = shop
    load(db, baskets, season=pa.array(seasons, pa.string()), who=pa.array(customers, pa.int32()))
    has_given, has_customers = data.draw(st.booleans(), "GIVEN"), data.draw(st.booleans(), "CUSTOMER")
    edges = [{"child": child, "parent": parent} for child, parent in PARENTS.items()]
    db.register("edges", pa.Table.from_pylist(edges))
    shape = "t BASKET id ITEMS items" + " CUSTOMER who" * has_customers
    shape += " HIERARCHY edges CHILD child PARENT parent" * bool(parents)
    db.sql(f"CREATE OR REPLACE TEMP MINING INDEX shop ON {shape} KEEP (season)")
    oracle = Oracle(baskets, parents, seasons if has_given else None, customers if has_customers else None)
    return oracle, data.draw(st.sampled_from(["shop", shape])) + " GIVEN season" * has_given


@settings(max_examples=25)
@given(trips(), st.sampled_from([None, None, PARENTS]), st.data())
def test_findings(shared_db, shop, parents, data):
    oracle, source = prepare(shared_db, data, shop, parents)
    found = records(shared_db, f"MINE FINDINGS FROM {source} WITH (top_k = NULL, significance = 0.5)")
    signs = {"together": 1, "apart": -1}
    evidence = {
        "".join(sorted(r["antecedent"] + r["consequent"])): signs[r["direction"]] * r["evidence"] for r in found
    }
    assert len(evidence) == len(found)
    assert evidence == pytest.approx(oracle.findings({"significance": 0.5}))
    for row in found:
        x, y = "".join(row["antecedent"]), "".join(row["consequent"])
        assert row["count"] == len(oracle.holders(x + y))
        assert row["expected_count"] == pytest.approx(oracle.guard.expected_count(x, y))
        if who := oracle.guard.customers:
            assert row["customers"] == len({(who[b], b if who[b] is None else 0) for b in oracle.holders(x + y)})
    page = records(shared_db, f"MINE FINDINGS FROM {source} WITH (top_k = 4, max_per_item = 1, significance = 0.5)")
    assert [row["evidence"] for row in page[:1]] == pytest.approx(sorted(map(abs, evidence.values()))[-1:])
    mentioned = [item for row in page for item in row["antecedent"] + row["consequent"]]
    assert len(mentioned) == len(set(mentioned))


@pytest.mark.parametrize(
    ("miner", "method", "options"),
    [
        ("RULES", Oracle.rules, {"min_count": 12, "max_consequent": 2}),
        ("RULES", Oracle.rules, {"top_k": 5, "rank_by": "lift"}),
        ("NEGATIVE RULES", Oracle.signed, {"min_count": 5, "forms": ["X=>~Y", "~X=>~Y"]}),
        ("PARETO RULES", Oracle.pareto, {}),
    ],
)
@settings(max_examples=10)
@given(trips(), st.data())
def test_other_miners(shared_db, miner, method, options, shop, data):
    oracle, source = prepare(shared_db, data, shop)
    options = options | {"max_length": 3, "significance": 0.5}
    assert (
        rules(shared_db, f"MINE {miner} FROM {source} {with_options(options)}").keys() == method(oracle, options).keys()
    )


def test_stratified_counts_agree_with_statsmodels(db):
    random = np.random.default_rng(1)
    seasons = random.integers(0, 4, 3000)
    x = random.random(3000) < 0.1 + 0.1 * seasons
    y = random.random(3000) < 0.1 + 0.1 * seasons + 0.3 * x
    load(db, [["x"] * int(a) + ["y"] * int(b) for a, b in zip(x, y, strict=True)], season=seasons)
    (found,) = records(db, "MINE FINDINGS FROM b GIVEN season")
    table = StratifiedTable.from_data(0, 1, 2, np.column_stack([~x, ~y, seasons]).astype(int))
    n, a, b = table.table.sum(axis=(0, 1)), table.table[0].sum(axis=0), table.table[:, 0].sum(axis=0)
    variance = (a * b * (n - a) * (n - b) / n**2 / (n - 1)).sum()
    mantel_haenszel = (found["count"] - found["expected_count"]) ** 2 / variance
    assert mantel_haenszel == pytest.approx(table.test_null_odds().statistic)
    assert math.exp(-found["evidence"]) >= table.test_null_odds().pvalue


def big_and_small_trips(seed=0, size=4000):
    random = np.random.default_rng(seed)
    held = random.random((size, 26)) < random.choice([0.03, 0.3], size)[:, None]
    return [{string.ascii_lowercase[item] for item in np.flatnonzero(row)} for row in held]


@pytest.mark.parametrize(
    "question",
    [
        "FINDINGS FROM b",
        "RULES FROM b WITH (top_k = 5)",
        "PARETO RULES FROM b",
        "PARETO RULES FROM b WITH (method = 'evolve')",
    ],
)
def test_big_baskets_alone_make_no_rule(db, question):
    load(db, big_and_small_trips())
    assert count(db, "MINE RULES FROM b WITH (min_count = 1, max_length = 2, min_lift = 1.3)") > 500
    with pytest.warns(dbmine.Notice, match="In 4,000 baskets, nothing passed the guard"):
        assert len(db.sql(f"MINE {question}")) == 0


def test_one_customers_habit_is_no_finding(db):
    baskets = big_and_small_trips()
    load(
        db,
        [basket | set("PQ" * (place < 120)) for place, basket in enumerate(baskets)],
        who=np.maximum(range(4000), 119),
    )
    assert list(rules(db, "MINE FINDINGS FROM b")) == ["P=>Q"]
    assert not rules(db, "MINE FINDINGS FROM t ITEMS items CUSTOMER who")
    assert not rules(db, "FROM mine_findings('t', shape := 'ITEMS items', customer := 'who')")


def test_given_and_per_take_expressions_in_both_forms(db):
    baskets = [basket | set("PQ" * (place % 9 == 0)) for place, basket in enumerate(big_and_small_trips())]
    load(db, baskets, day=np.arange(4000))
    expected = rows(db, "MINE FINDINGS FROM b PER day // 2000 AS half GIVEN day % 2")
    assert [(row[0], row[3], row[4]) for row in expected] == [(0, ["P"], ["Q"]), (1, ["P"], ["Q"])]
    function = "FROM mine_findings('b', per := {half: 'day // 2000'}, given := {parity: 'day % 2'})"
    assert rows(db, function) == expected
    assert rows(db, "MINE FINDINGS FROM t ITEMS items PER day // 2000 AS half GIVEN day % 2") == expected


def test_groups_with_nothing_are_named(db):
    load(db, [["P", "Q"], ["R", "S"]] * 100 + [["P", "Q"]], shop=["big"] * 200 + ["small"])
    with pytest.warns(dbmine.Notice, match="In 1 of 2 groups, such as shop = small, nothing passed"):
        assert {row[0] for row in db.sql("MINE RULES FROM b PER shop WITH (top_k = 3)").fetchall()} == {"big"}


@pytest.mark.parametrize(
    ("question", "ending"),
    [
        ("FINDINGS FROM b", "NULL in MINE RULES."),
        ("NEGATIVE RULES FROM b WITH (min_count = 1)", "significance = NULL."),
        ("DIFFERENCES FROM b PER shop", "more to go on."),
        ("FINDINGS FROM t ITEMS items CUSTOMER shop", "NULL in MINE RULES."),
    ],
)
def test_advice_on_an_empty_result_suits_the_question(db, question, ending):
    load(db, [["P", "Q"], ["R", "S"]] * 2, shop=[1, 1, 2, 2])
    with pytest.warns(dbmine.Notice) as notices:
        db.sql(f"MINE {question}")
    assert str(notices[-1].message).endswith(ending)
    assert ("More customers" in str(notices[-1].message)) == ("CUSTOMER" in question)


def test_a_given_too_fine_is_named(db):
    load(db, big_and_small_trips(), moment=np.arange(4000))
    with pytest.warns(dbmine.Notice) as notices:
        db.sql("MINE FINDINGS FROM b GIVEN moment")
    assert "GIVEN splits 4,000 baskets into 4,000 strata" in str(notices[0].message)
    assert not any("More baskets" in str(notice.message) for notice in notices)


@pytest.mark.parametrize("statement", ["CREATE MINING INDEX b ON", "MINE FINDINGS FROM"])
def test_a_customer_that_varies_in_a_basket_is_refused(db, statement):
    db.sql("CREATE TABLE t AS FROM (VALUES (1, 'a', 'x'), (77, 'a', 'x'), (77, 'b', 'y')) v(id, item, who)")
    fails(db, f"{statement} t BASKET id ITEM item CUSTOMER who", "who", "77")


def test_customers_survive_a_refresh(db):
    load(db, big_and_small_trips(), who=np.arange(4000))
    db.sql("CREATE OR REPLACE MINING INDEX b ON t BASKET id ITEMS items CUSTOMER who")
    db.sql("INSERT INTO t SELECT 4000 + i, ['P', 'Q'], -1 FROM range(100) r(i)")
    db.sql("INSERT INTO t SELECT 5000 + i, ['R', 'S'], i FROM range(100) r(i); REFRESH MINING INDEX b")
    assert [(name(row), row["customers"]) for row in records(db, "MINE FINDINGS FROM b")] == [("R=>S", 100)]


def test_columns_that_restate_each_other_share_no_rule(db):
    db.sql("""
        CREATE TABLE people AS SELECT ['school', 'college', 'none', 'trade'][i % 4 + 1] AS education, i % 4 AS code,
            CASE WHEN hash(i) % 10 < 2 + 6 * (i % 4 = 1)::INT THEN 'high' ELSE 'low' END AS income FROM range(2000) r(i)
    """)
    for miner in ("FINDINGS", "PARETO RULES"):
        with pytest.warns(dbmine.Notice, match="restate each other.*code and education"):
            found = db.sql(f"MINE {miner} FROM people COLUMNS (*)").to_dicts()
        assert found
        assert not any("education=" in name(row) and "code=" in name(row) for row in found)
