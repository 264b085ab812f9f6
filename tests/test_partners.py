"""bought_together, backtest and describe_rules."""

import numpy as np
import pyarrow as pa
import pytest
from helpers import fails, load, records, rows
from hypothesis import assume, given
from hypothesis import strategies as st
from oracle import Oracle

from dbmine.miners.search import partners

BASKETS = st.lists(st.sets(st.sampled_from("abcdefg"), max_size=5), min_size=2, max_size=25)
PARENTS = st.sampled_from([{}, {"a": "X", "b": "X", "c": "X", "d": "Y", "e": "Y", "X": "Z", "Y": "Z"}])


def index(db, baskets, parents):
    load(db, baskets)
    db.register("edges", pa.table({"child": list(parents) or ["?"], "parent": list(parents.values()) or ["!"]}))
    hierarchy = "HIERARCHY edges CHILD child PARENT parent" * bool(parents)
    db.sql(f"CREATE OR REPLACE TEMP MINING INDEX shop ON t BASKET id ITEMS items {hierarchy}")
    return sorted(set().union(*baskets))


def score(oracle, x, y, strength):
    def n(items):
        return len(oracle.holders(items))

    wider = [parent for parent in sorted(oracle.ancestors(x)) if n(parent) > n(x)]
    kin = [z for z in "abcdefg" if wider and z != x and min(wider, key=n) in oracle.ancestors(z)]
    prior = (sum(n(z + y) for z in kin if z != y) + strength * n(y) / oracle.n) / (sum(map(n, kin)) + strength)
    return (n(x + y) + strength * prior) / (n(x) + strength)


@given(BASKETS, PARENTS, st.integers(1, 4))
def test_partners_are_the_best_by_their_score(shared_db, baskets, parents, k):
    items, oracle = index(shared_db, baskets, parents), Oracle(baskets, parents)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(partners, "RARE", 0)  # So that the prior keeps its first strength.
        found = records(shared_db, f"FROM bought_together('shop', k := {k})")
    assert {row["antecedent"][0] for row in found} == set(items if len(items) > 1 else ())
    for x in items:
        scores = {y: score(oracle, x, y, partners.FIRST_STRENGTH) for y in items if y != x}
        own = [row for row in found if row["antecedent"] == [x]]
        assert [row["score"] for row in own] == pytest.approx(sorted(scores.values(), reverse=True)[:k])
        assert [row["rank"] for row in own] == list(range(1, len({row["consequent"][0] for row in own}) + 1))
        for row in own:
            (y,) = row["consequent"]
            assert (row["score"], row["count"]) == (pytest.approx(scores[y]), len(oracle.holders(x + y)))


@given(BASKETS, PARENTS, st.integers(1, 3), st.sampled_from(["confidence", "evidence"]))
def test_backtest(shared_db, baskets, parents, k, rank_by):
    tested, others = [basket for basket in baskets[1::2] if len(basket) > 1], baskets[::2]
    assume(tested and any(others))
    items = index(shared_db, baskets, parents)
    shared_db.sql(f"CREATE OR REPLACE TABLE p AS FROM bought_together('shop', 3, '{rank_by}', 'id % 2 = 0')")
    table = sorted(records(shared_db, "FROM p"), key=lambda row: (-row["score"], -row["count"], row["consequent"]))
    sales = {item: sum(item in basket for basket in others) for item in items}
    best = sorted(filter(sales.get, items), key=lambda item: -sales[item])
    offers = {
        "rules": {x: [row["consequent"][0] for row in table if row["antecedent"] == [x]][:k] for x in items},
        "best sellers": {x: [y for y in best if y != x][:k] for x in items},
    }
    for row in records(shared_db, f"FROM backtest('shop', 'p', 'id % 2 = 1', k := {k})"):
        carts = [(set(offers[row["method"]][x]), basket) for basket in tested for x in basket]
        assert row["carts"] == len(carts)
        assert row["covered"] == sum(bool(offered) for offered, _ in carts) / len(carts)
        assert row["hit_rate"] == sum(bool(offered & basket) for offered, basket in carts) / len(carts)


def test_rare_items_lean_on_their_parent_and_then_on_best_sellers(db):
    random = np.random.default_rng(0)
    pasta = {f"pasta {number}": "pasta" for number in range(60)}
    baskets = [{item, *["sauce"] * (random.random() < 0.5)} for item in list(pasta)[1:] for _ in range(4)]
    index(db, [*baskets, {"pasta 0"}, {"string"}, *[{"milk"}] * 300, *[{"gin", "tonic"}] * 200], pasta)
    found = {
        row["antecedent"][0]: (*row["consequent"], row["basis"])
        for row in records(db, "FROM bought_together('shop', 1)")
    }
    assert (found["pasta 0"], found["string"]) == (("sauce", "parent"), ("milk", "best sellers"))
    assert found["gin"] == ("tonic", "item")
    assert "pasta" not in found


def test_recommend_takes_partners(shop):
    shop.sql("CREATE TABLE p AS FROM bought_together('baskets', k := 2)")
    shop.sql("CREATE TABLE c AS SELECT 1 AS basket, ['D'] AS items")
    found = shop.sql("FROM recommend('p', 'c', k := 1)")
    assert found.columns == ["basket", "rank", "item", "antecedent", "consequent", "score", "count", "basis"]
    assert found.fetchall()[0][2] == "B"


def test_bad_input(shop):
    shop.sql("CREATE TABLE p AS FROM bought_together('baskets')")
    shop.sql("CREATE TABLE n AS FROM (VALUES ('A', 'x'), ('A', 'y')) v(item, name); BEGIN")
    fails(shop, "FROM backtest('baskets', 'p', 'heat > 999')", "No basket meets")
    fails(shop, "FROM backtest('baskets', 'p')", "needs a filter")
    fails(shop, "FROM backtest('baskets', 'p', 'heat > 9', k := 0)", "k must")
    fails(shop, "FROM bought_together('baskets', k := 0)", "k must")
    fails(shop, "FROM bought_together('baskets', rank_by := 'lift')", "'evidence'")
    fails(shop, "FROM describe_rules('p', names := 'n')", "2 rows for the item A")
    shop.sql("INSERT INTO sales SELECT * REPLACE (99 AS order_id) FROM sales LIMIT 1")
    fails(shop, "FROM backtest('baskets', 'p', 'heat > 9')", "REFRESH")


@pytest.mark.parametrize(
    ("columns", "rule", "sentence"),
    [
        ("", "yogurt + 2 => milk", "Of 1,372 baskets with yogurt + 2, 551 also had milk, where 351 were expected."),
        (
            ", true AS antecedent_negated, true AS consequent_negated",
            "not all of yogurt + 2 => not milk",
            "Of 1,372 baskets without all of yogurt + 2, 551 did not have milk, where 351 were expected.",
        ),
        (
            ", 'apart' AS direction, 900.2 AS expected_count",
            "yogurt + 2 apart from milk",
            "Only 551 of 1,372 baskets with yogurt + 2 also had milk, where 900 were expected.",
        ),
    ],
)
def test_rules_in_words(db, columns, rule, sentence):
    db.sql(f"""
        CREATE TABLE names AS FROM (VALUES (1, 'yogurt'), (3, 'milk'), (2, NULL)) v(item, name);
        CREATE TABLE r AS SELECT 'north' AS store, [1, 2] AS antecedent, [3] AS consequent, 551 AS count,
            1372 AS antecedent_count, 2513 AS consequent_count, 9835 AS baskets {columns}
    """)
    found = db.sql("FROM describe_rules('r', names := 'names')")
    assert found.columns[:6] == ["rule", "sentence", "antecedent", "consequent", "store", "count"]
    assert found.fetchall()[0][:2] == (rule, sentence)


def test_an_item_cannot_be_read_as_two(db):
    db.sql("CREATE TABLE r AS SELECT ['not milk', 'salt + vinegar'] AS antecedent, ['x'] AS consequent")
    assert rows(db, "SELECT rule FROM describe_rules('r')") == [('"not milk" + "salt + vinegar" => x',)]


def test_a_finding_stays_apart_without_its_direction_and_float_ids_get_names(db):
    db.sql("CREATE TABLE r AS SELECT '2 apart from 3' AS rule, [2] AS antecedent, [3] AS consequent")
    db.sql("CREATE TABLE n AS SELECT 2.0::DOUBLE AS item, 'cola' AS name")
    assert rows(db, "SELECT rule FROM describe_rules('r', names := 'n')") == [("cola apart from 3",)]


def test_a_sentence_says_what_the_context_did(db):
    db.sql("""CREATE TABLE r AS SELECT ['a'] AS antecedent, ['b'] AS consequent, 4 AS count, *
        FROM (VALUES ('added', 0.625), ('dropped', NULL), ('unchanged', 0.5)) t(context_effect, normal_confidence)
    """)
    sentences = rows(db, "SELECT sentence FROM describe_rules('r')")
    assert sorted(sentence.partition(".")[2] for (sentence,) in sentences) == [
        "",
        " The rule fails once the context is allowed for.",
        " The rule holds once the context is allowed for: in normal baskets, its confidence is 62.5%.",
    ]
