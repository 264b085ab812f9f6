"""Each kind of mined table, through each function that takes rules."""

import pytest
from helpers import count, fails, load, one, records, rows

COUNTS = "antecedent, consequent, count, antecedent_count, consequent_count, baskets"
MINED = {
    "per": ("baskets PER country", "RULES"),
    "two groups": ("parted PER country, odd", "RULES"),
    "part of the key": ("parted PER odd", "RULES"),
    "negated": ("baskets PER country", "NEGATIVE RULES"),
    "dropped": ("baskets PER country CONTEXT (heat <= 9)", "CONTEXT RULES"),
    "hierarchy": ("levels PER country", "RULES"),
    "wide": ("wide PER country", "RULES"),
}


@pytest.fixture
def shop(shop):
    shop.sql("""
        UPDATE sales SET country = NULL WHERE order_id > 8;
        REFRESH MINING INDEX baskets;
        CREATE MINING INDEX parted ON sales BASKET (order_id % 2 AS odd, order_id // 2 AS half)
            ITEM product KEEP (country);
        CREATE MINING INDEX levels ON sales BASKET order_id ITEM product KEEP (country)
            HIERARCHY (SELECT unnest(['A', 'B']) AS c, 'top' AS p) CHILD c PARENT p;
        CREATE MINING INDEX wide ON sales COLUMNS (product, heat BINS 2) KEEP (country);
        CREATE TABLE pr AS MINE RULES FROM baskets PER country WITH (min_count = 1, max_length = 2)
    """)
    return shop


@pytest.mark.parametrize("kind", MINED)
def test_rules_are_counted_as_they_were_mined(shop, kind):
    question, miner = MINED[kind]
    index, more = question.split()[0], ", show_dropped = true" * (kind == "dropped")
    shop.sql(f"CREATE TABLE r AS MINE {miner} FROM {question} WITH (min_count = 1, significance = NULL{more})")
    columns = f"{', '.join(name for name in ('country', 'odd') if name in question)}, {COUNTS}"
    assert (
        rows(shop, f"SELECT {columns} FROM evaluate_rules('{index}', 'r')")
        == rows(shop, f"SELECT {columns} FROM r")
        != []
    )
    if miner == "RULES":
        matched = f"SELECT count(*) = first(count) AS same FROM rule_baskets('{index}', 'r') GROUP BY rule_number"
        assert rows(shop, matched) == [(True,)] * count(shop, "FROM r")


def test_the_call_can_say_otherwise(shop):
    assert one(shop, "SELECT DISTINCT baskets FROM evaluate_rules('baskets', 'pr', per := [])") == 10
    assert count(shop, "FROM evaluate_rules('baskets', 'pr', per := 'country')") == 3 * count(shop, "FROM pr")
    sizes = "SELECT DISTINCT country, baskets FROM evaluate_rules('baskets', 'pr', filter := 'order_id < 3')"
    assert rows(shop, sizes) == [("France", 2), ("Spain", 0), (None, 0)]
    assert rows(shop, "SELECT DISTINCT order_id FROM rule_baskets('baskets', 'pr', filter := 'heat = 6')") == [(2,)]
    split = "SELECT DISTINCT country, heat FROM evaluate_rules('baskets', 'pr', per := 'heat')"
    assert rows(shop, split) == rows(shop, "SELECT DISTINCT country, heat FROM sales")


def test_a_group_is_found_anywhere_but_an_id_or_an_amount_is_none(shop):
    shop.sql(
        "CREATE TABLE r AS SELECT 1 AS order_id, antecedent, consequent, count AS mined,"
        " 9.5 AS revenue, country FROM pr"
    )
    assert one(shop, "SELECT bool_and(count = mined AND revenue = 9.5) FROM evaluate_rules('baskets', 'r')")


def test_groups_that_the_other_table_lacks_are_refused(shop):
    shop.sql(
        "CREATE MINING INDEX bare ON sales BASKET order_id ITEM product;"
        " CREATE TABLE c AS SELECT 1 AS basket, ['A'] AS items"
    )
    for call in ("evaluate_rules('bare', 'pr'", "rule_baskets('bare', 'pr'", "recommend('pr', 'c'"):
        fails(shop, f"FROM {call})", "PER country", "per := []")
        assert count(shop, f"FROM {call}, per := [])")


def test_a_cart_gets_only_its_own_groups_rules(shop):
    shop.sql(
        "CREATE TABLE c AS SELECT n AS basket, ['E'] AS items,"
        " ['Spain', NULL, 'France', 'Peru'][n] AS country FROM range(1, 5) r(n)"
    )
    found = rows(
        shop, "SELECT basket, country, string_agg(item, '' ORDER BY item) FROM recommend('pr', 'c') GROUP BY ALL"
    )
    assert found == [(1, "Spain", "AF"), (3, "France", "ABCD")]


def test_dropped_rules_are_never_recommended(db):
    load(db, ["sh"] * 6 + ["s"] * 4 + ["h"] + [""] * 9, cases=[80] * 5 + [15] * 15)
    db.sql("""
        CREATE TABLE r AS MINE CONTEXT RULES FROM b CONTEXT (cases BETWEEN 10 AND 20)
            WITH (min_support = 0.25, show_dropped = true);
        CREATE TABLE again AS FROM evaluate_rules('b', 'r');
        CREATE TABLE c AS SELECT 1 AS basket, ['s'] AS items
    """)
    assert one(db, "SELECT DISTINCT context_effect FROM r") == "dropped"
    assert [count(db, f"FROM recommend('{rules}', 'c')") for rules in ("r", "again")] == [0, 0]


def test_carts_gain_their_ancestors_from_an_index(shop):
    shop.sql("""
        CREATE TABLE r AS MINE RULES FROM levels WITH (min_count = 6, antecedent = ['top']);
        CREATE TABLE c AS SELECT 1 AS basket, ['A'] AS items
    """)
    assert [pick["item"] for pick in records(shop, "FROM recommend('r', 'c', index := 'levels')")] == ["D"]


def test_matches_cross_the_bounds_of_runs_and_batches(db, monkeypatch):
    monkeypatch.setattr("dbmine.miners.search.lookups.MATCHES_AT_ONCE", 50_000)
    db.sql("""
        CREATE MINING INDEX b ON (SELECT n, [n % 2, 2 + n % 3] AS items FROM range(140000) r(n)) BASKET n ITEMS items;
        CREATE TABLE r AS SELECT [n % 2] AS antecedent, [2 + n % 3] AS consequent FROM range(6) r(n)
    """)
    assert rows(db, "SELECT count(DISTINCT n), bool_and(n % 6 + 1 = rule_number) FROM rule_baskets('b', 'r')") == [
        (140_000, True)
    ]
