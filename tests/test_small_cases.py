"""Worked examples from the papers, and small inputs on which other miners go wrong."""

import math
import random

import pyarrow as pa
import pytest
from helpers import WU, count, fails, itemsets, load, one, records, rows, rules

import dbmine
from dbmine.miners.options import Options

THIRTY = [[f"i{number:02}" for number in range(30)]]
PAPER = "min_support = 0.3, min_interest = 0.07, max_length = NULL, max_consequent = NULL, significance = NULL"


def test_support_exactly_on_the_threshold_passes(db):
    load(db, ["ab"] * 7 + ["c"] * 93)
    assert itemsets(db, "MINE ITEMSETS FROM b WITH (min_support = 0.07)").keys() == {"a", "b", "ab", "c"}


@pytest.mark.parametrize("size", [7, 49, 100])
def test_the_float_k_over_n_means_k(db, size):
    load(db, [[f"i{level}" for level in range(basket + 1)] for basket in range(size)])
    for k in range(1, size + 1, 3):
        assert len(db.sql("MINE ITEMSETS FROM b WITH (min_support = ?, max_length = 1)", [k / size])) == size - k + 1


def test_confidence_exactly_on_the_threshold_passes(db):
    load(db, ["ab"] * 3 + ["a", "z"])
    assert "a=>b" in rules(db, "MINE RULES FROM b WITH (min_count = 1, min_confidence = 0.75)")


def test_items_in_every_basket(db):
    load(db, ["ab"] * 3)
    assert [count(db, f"MINE {what} FROM b WITH (min_support = 1)") for what in ("ITEMSETS", "RULES")] == [3, 2]


def test_conviction_is_infinite_or_undefined(db):
    load(db, ["ab", "ab", "b", "c"])
    first = records(db, "MINE RULES FROM b WITH (min_count = 1) ORDER BY conviction DESC")[0]
    assert (first["antecedent"], first["conviction"]) == (["a"], math.inf)
    load(db, ["ab", "b"])
    rule = rules(db, "MINE RULES FROM b WITH (min_count = 1)")["a=>b"]
    assert (rule["lift"], rule["conviction"], rule["cpir"]) == (1, None, None)


def test_support_is_the_whole_rules(db):
    load(db, ["ab", "a", "a", "c"])
    assert count(db, "MINE RULES FROM b WITH (min_support = 0.5)") == 0


def test_an_item_counts_once(db):
    load(db, ["aab", "a", "bb", "c"])
    assert itemsets(db, "MINE ITEMSETS FROM b WITH (min_count = 1)") == {"a": 2, "b": 2, "ab": 1, "c": 1}


@pytest.mark.parametrize(
    ("baskets", "lift"), [(["ab", ["a", None], ["b", None], [None]], 1), (["ab", "ab", "", ""], 2)]
)
def test_baskets_without_items_count(db, baskets, lift):
    load(db, baskets)
    rule = rules(db, "MINE RULES FROM b WITH (min_count = 1)")["a=>b"]
    assert (rule["baskets"], rule["lift"]) == (4, lift)


def test_rows_without_a_key_are_skipped(db):
    db.sql("CREATE TABLE t AS FROM (VALUES (1, 'a'), (1, 'b'), (2, 'c'), (NULL, 'a'), (NULL, 'c')) v(k, i)")
    (summary,) = records(db, "CREATE MINING INDEX b ON t BASKET k ITEM i")
    assert (summary["baskets"], summary["skipped_rows"]) == (2, 2)
    for source in ("b", "t BASKET k ITEM i"):
        assert rules(db, f"MINE RULES FROM {source} WITH (min_count = 1)").keys() == {"a=>b", "b=>a"}


def test_equal_values_of_different_columns_differ(db):
    wide = "(FROM (VALUES ('Y', 'N'), ('N', 'Y')) v(promo, member)) COLUMNS (*)"
    found = itemsets(db, f"MINE ITEMSETS FROM {wide} WITH (min_count = 1)")
    assert found.keys() == {"member=N", "member=Y", "promo=N", "promo=Y", "member=Npromo=Y", "member=Ypromo=N"}


@pytest.mark.parametrize("miner", ["ITEMSETS", "RULES", "NEGATIVE RULES", "CONTEXT RULES", "PARETO RULES"])
def test_no_match_is_an_empty_table_with_every_column(db, miner):
    load(db, ["ab"] * 30 + ["c"] * 30, store=[1] * 60)
    full = db.sql(f"MINE {miner} FROM b PER store WITH (min_count = 1)")
    assert len(full) > 0
    for question in ("b PER store WITH (min_support = 0.9)", "b WHERE false PER store WITH (min_count = 1)"):
        with pytest.warns(dbmine.Notice) if miner[0] in "NP" else pytest.MonkeyPatch.context():
            empty = db.sql(f"MINE {miner} FROM {question}")
        assert (len(empty), empty.columns, empty.types) == (0, full.columns, full.types)
    load(db, [])
    assert records(db, f"MINE {miner} FROM b WITH (min_support = 0.5)") == []


def test_one_long_basket(db):
    load(db, THIRTY)
    fails(db, "MINE ITEMSETS FROM b WITH (min_count = 1)", "max_results", "max_length", "closed")
    fails(db, "MINE RULES FROM b WITH (min_count = 1)", "search", "max_length")
    assert count(db, "MINE RULES FROM b WITH (min_count = 1, max_length = 2)") == 870
    for kind in ("closed", "maximal"):
        assert rows(db, f"MINE ITEMSETS FROM b WITH (min_count = 1, kind = '{kind}')") == [(THIRTY[0], 1, 1, 1.0)]
    assert count(db, "MINE ITEMSETS FROM b WITH (top_k = 500)") == 500
    assert count(db, "MINE RULES FROM b WITH (top_k = 1000, significance = NULL)") == 1000


def test_top_itemsets_do_not_list_every_tie(db, monkeypatch):
    monkeypatch.setattr(Options, "search_limit", 5000)
    source = "(SELECT range(2000) AS p FROM range(3) UNION ALL SELECT [1, 2]) ITEMS p"
    assert [row["items"] for row in records(db, f"MINE ITEMSETS FROM {source} WITH (top_k = 4)")] == [
        [1],
        [2],
        [1, 2],
        [0],
    ]


def test_a_subquery_with_no_rows_allows_no_item(shop):
    nothing = "(SELECT list(product) FROM sales WHERE false)"
    assert count(shop, f"MINE RULES FROM baskets WITH (min_count = 1, consequent = {nothing})") == 0
    assert count(shop, f"FROM mine_rules('baskets', min_count := 1, antecedent := {nothing})") == 0
    assert len(shop.sql("MINE RULES FROM baskets WITH (min_count = 1, consequent = ?)", [None])) > 0


def test_given_items_are_not_rounded_and_null_is_no_item(db):
    db.sql("CREATE MINING INDEX b ON (SELECT [1, 2] AS items) ITEMS items")
    given = "[1.0]", "['1']", "[1.4]", "['x']", "[NULL]", "NULL"
    assert [count(db, f"FROM matching_baskets('b', {items})") for items in given] == [1, 1, 0, 0, 0, 0]
    assert (
        count(db, "MINE ITEMSETS FROM (SELECT [0.1, 2]::FLOAT[] AS i) ITEMS i WITH (min_count = 1, exclude = 0.1)") == 1
    )


def test_max_results_is_exact_and_names_the_group(db):
    load(db, ["ab", "ab", "abc"], store=["big", "big", "tiny"])
    assert count(db, "MINE ITEMSETS FROM b WITH (min_count = 1, max_results = 7)") == 7
    fails(db, "MINE ITEMSETS FROM b WITH (min_count = 1, max_results = 6)", "max_results = 6")
    fails(db, "MINE ITEMSETS FROM b PER store WITH (min_support = 0.5, max_results = 9)", "store = tiny", "min_count")


def test_an_unbounded_top_k_stops_with_advice(db, monkeypatch):
    monkeypatch.setattr(Options, "search_limit", 1000)
    rng = random.Random(0)
    load(db, [[item for item in "abcdefghijklmn" if rng.random() < 0.7] for _ in range(2000)])
    fails(db, "MINE RULES FROM b WITH (top_k = 5, rank_by = 'lift', significance = NULL)", "cannot be bounded", "min_")


def test_a_pair_that_is_common_only_in_a_small_store(db):
    load(db, ["ab"] * 3 + ["c"] * 997, store=["kiosk"] * 3 + ["mall"] * 997)
    for clause in ("WHERE store = 'kiosk'", "PER store"):
        assert rules(db, f"MINE RULES FROM b {clause} WITH (min_support = 0.5)").keys() == {"a=>b", "b=>a"}


def test_context_adds_the_rules_of_a_rare_item(db):
    load(db, ["ab"] * 6 + ["c"] * 94, heat=[5] * 6 + [15] * 94)
    options = "min_support = 0.1, adjustment = 'rescale'"
    found = rules(db, f"MINE CONTEXT RULES FROM b CONTEXT (heat BETWEEN 10 AND 20) WITH ({options})")
    assert (found["a=>b"]["context_effect"], found["a=>b"]["adjusted_support"]) == ("added", 0.12)


def test_a_tie_is_redundant(db):
    load(db, ["aby", "ay", "b", "c"])
    found = rules(db, "MINE RULES FROM b WITH (min_count = 1, non_redundant = true)")
    assert "a=>y" in found
    assert "ab=>y" not in found


def test_recommend_gives_an_item_once(db):
    load(db, ["aby", "aby", "c"])
    db.sql("CREATE TABLE r AS MINE RULES FROM b WITH (min_count = 1)")
    db.sql("CREATE TABLE carts AS FROM (VALUES (1, ['a', 'b']), (2, []), (3, ['q']), (4, NULL)) v(basket, items)")
    assert rows(db, "SELECT basket, rank, item FROM recommend('r', 'carts')") == [(1, 1, "y")]


def test_wu_rules(db):
    load(db, WU)
    assert count(db, "MINE ITEMSETS FROM b WITH (min_support = 0.3)") == 16
    assert count(db, f"MINE RULES FROM b WITH ({PAPER}, min_cpir = 0.5)") == 5
    negative = f"MINE NEGATIVE RULES FROM b WITH ({PAPER}, min_cpir = 0.5, max_joint_support = 0.3, forms = ?)"
    assert [len(db.sql(negative, [[form]])) for form in ("X=>~Y", "~X=>Y", "~X=>~Y")] == [11, 5, 2]
    rule = rules(db, negative.replace("?", "'X=>~Y'"))["B=>~E"]
    assert [rule[name] for name in ("support", "confidence", "leverage", "cpir")] == [3 / 5, 6 / 7, 11 / 100, 11 / 21]


def test_wu_fronts(db):
    load(db, WU)
    fronts = [rules(db, f"MINE PARETO RULES FROM b WITH (significance = NULL, min_count = {k})") for k in (1, 2, 3)]
    assert [len(front) for front in fronts[:2]] == [15, 11]
    assert fronts[2].keys() == {"B=>D", "D=>B", "A=>BD", "AB=>D", "D=>AB"}


@pytest.mark.parametrize(
    ("context", "rescale", "paper"),
    [
        ([15] * 10, (5, 19), (5, 19)),
        ([8] * 10, (5, 7), (5, 7)),
        ([6] * 10, (9, 0), (9, 0)),
        ([25] * 10, (2, 19), (5, 7)),
        ([40] * 10, (2, 24), (9, 1)),
        ([40, 40, 15, 15, 5] + [15] * 5, (2, 14), (5, 11)),
    ],
)
def test_wu_context(db, context, rescale, paper):
    load(db, WU, c=context)
    for adjustment, expected in (("rescale", rescale), ("paper", paper)):
        options = f"{PAPER}, min_confidence = 0.6, max_joint_support = 0.3, adjustment = '{adjustment}'"
        found = rules(db, f"MINE CONTEXT RULES FROM b CONTEXT (c BETWEEN 10 AND 20) WITH ({options})")
        negative = sum(rule["consequent_negated"] for rule in found.values())
        assert (len(found) - negative, negative) == expected


@pytest.mark.parametrize(("adjustment", "adjusted"), [("rescale", 9 / 80), ("normal", 1 / 15)])
def test_sanitiser(db, adjustment, adjusted):
    load(db, ["sh"] * 6 + ["s"] * 4 + ["h"] + [""] * 9, cases=[80] * 5 + [15] * 15)
    call = "FROM mine_context_rules('b', context := {cases: [10, 20]}, min_support := 0.25"
    call += f", adjustment := '{adjustment}'"
    assert "s=>h" not in rules(db, call + ")")
    rule = rules(db, call + ", show_dropped := true)")["s=>h"]
    found = [rule[name] for name in ("support", "adjusted_support", "normal_confidence", "context_effect")]
    assert found == [3 / 10, adjusted, 1 / 5, "dropped"]


def test_odd_context_values(db):
    load(db, ["ab"] * 4 + ["c"] * 4, c=pa.array([math.nan, None, math.inf, -math.inf] + [15.0] * 4))
    options = "min_count = 1, adjustment = 'rescale'"
    rule = rules(db, f"MINE CONTEXT RULES FROM b CONTEXT (c BETWEEN 10 AND 20) WITH ({options})")["a=>b"]
    assert (rule["normal_count"], rule["adjusted_support"]) == (2, (1 + 1 + 0 + 2) / 8)


def test_one_column_never_stands_on_both_sides_of_a_negative_rule(db):
    wide = "(SELECT i % 2 AS x, (i + (i < 6)::INT) % 2 AS y FROM range(200) t(i)) COLUMNS (*)"
    found = rules(db, f"MINE NEGATIVE RULES FROM {wide} WITH (min_count = 1)")
    assert found.keys() == {"x=0=>~y=1", "x=1=>~y=0", "y=0=>~x=1", "y=1=>~x=0"}


def test_undefined_measures_are_null(db):
    load(db, ["ab", "ab"])
    db.sql("CREATE TABLE given AS FROM (VALUES (['a'], ['b']), (['q'], ['z'])) v(antecedent, consequent)")
    for rule in records(db, "SELECT r.*, unnest(rule_measures(r)) FROM evaluate_rules('b', 'given') AS r"):
        assert all(value == value for value in rule.values())
        assert (rule["phi"], rule["odds_ratio"], rule["p_value"]) == (None, None, 1)
    assert one(db, "SELECT confidence FROM evaluate_rules('b', 'given') WHERE count = 0") is None
