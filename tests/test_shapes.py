import math
from datetime import date

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import count, fails, itemsets, one, records, rows
from hypothesis import given
from hypothesis import strategies as st

from dbmine.runtime.sqltext import literal


def items_of(db, source, shape):
    """Each item's count, which an index and direct mining must agree on."""
    db.sql(f"CREATE OR REPLACE TEMP MINING INDEX shaped ON {source} {shape}")
    indexed = dict(db.sql("SELECT item, count FROM index_items('shaped')").fetchall())
    assert itemsets(db, f"MINE ITEMSETS FROM {source} {shape} WITH (min_count = 1, max_length = 1)") == indexed
    return indexed


def column(db, values, how="", kind=""):
    return items_of(db, f"(SELECT unnest({literal(values)}){kind} AS x)", f"COLUMNS (x {how})")


@pytest.mark.parametrize(
    "values",
    [
        "[10, 9]", "[10, 9]::HUGEINT[]", "[1.50, 0.25]", "['nan'::DOUBLE, 2.5]", "[true, false]", "['é', 'a''b']",
        "[DATE '2020-02-01', '2020-01-01']", "['b', 'a']::ENUM('b', 'a')[]", "[uuid(), uuid()]", "[[2], [1, 5]]",
        "[{'k': 2}, {'k': 1}]", "['\\xFF', 'a']::BLOB[]", "[INTERVAL 2 DAY, INTERVAL 1 HOUR]",
    ],
)  # fmt: skip
def test_items_keep_their_type_and_order(db, values):
    db.sql(f"CREATE TABLE t AS SELECT {values} AS items; CREATE MINING INDEX b ON t ITEMS items")
    for query in (
        "MINE ITEMSETS FROM b WITH (min_count = 1)",
        "FROM mine_itemsets('t', items := 'items', min_count := 1)",
    ):
        db.sql(f"CREATE OR REPLACE TABLE found AS {query}")
        same = "found.items = list_sort(t.items) AND typeof(found.items) = typeof(t.items)"
        assert one(db, f"SELECT {same} FROM found, t WHERE len(found.items) = 2")
    assert count(db, "MINE ITEMSETS FROM b WITH (min_count = 1, exclude = (SELECT items[1:1] FROM t))") == 1


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_are_sources(db, frame):
    db.register("frame", frame({"k": [1, 1, 2], "i": ["a", "b", "a"]}))
    assert items_of(db, "frame", "BASKET k ITEM i") == {"a": 2, "b": 1}
    fails(db, "CREATE MINING INDEX b ON frame BASKET k ITEM i", "TEMP")


def test_composite_keys_and_expressions(db):
    db.sql("CREATE TABLE t AS FROM (VALUES (1, 1, 'a'), (1, 1, 'B'), (2, 1, 'A'), (2, NULL, 'b')) v(s, o, i)")
    assert items_of(db, "t", "BASKET (s, o) ITEM lower(t.i)") == {"a": 2, "b": 1}
    assert rows(db, "FROM matching_baskets('shaped', ['a'])") == [(1, 1), (2, 1)]
    assert items_of(db, "t", "BASKET (s + 1) * 0 ITEM upper(i) WHERE o = 1") == {"A": 1, "B": 1}


def test_per_on_a_source_tells_apart_keys_that_restart(db):
    db.sql("CREATE TABLE t AS FROM (VALUES ('n', 1, 'a'), ('s', 1, 'b')) v(store, o, i)")
    assert [row[:2] for row in rows(db, "MINE ITEMSETS FROM t BASKET o ITEM i PER store WITH (min_count = 1)")] == [
        ("n", ["a"]),
        ("s", ["b"]),
    ]


def test_keep(shop):
    assert records(shop, "FROM matching_baskets('baskets', ['A', 'E', 'F'])") == [
        {"order_id": 7, "country": "Spain", "heat": 21, "revenue": 7.5}
    ]
    index = "CREATE MINING INDEX b ON sales BASKET order_id ITEM product KEEP"
    fails(shop, f"{index} (product)", "product varies inside basket 1", "min(product)")
    fails(shop, f"{index} (nullif(product, 'A') > '' AS known)", "known varies")
    fails(shop, f"{index} (country, max(heat) AS country)", "named 'country'")
    shop.sql(f"{index} (order_id, lower(country) AS land, count(*) AS lines, geomean(price) AS mean)")
    assert rows(shop, "FROM matching_baskets('b', ['A', 'E', 'F'])") == [(7, "spain", 3, 2.5)]


def test_key_kept_and_context_columns_are_not_items_unless_listed(db):
    db.sql("CREATE TABLE t AS SELECT 1 AS id, 'x' AS a, 'n' AS store, 5 AS heat, true AS flag")
    assert items_of(db, "t", "BASKET id COLUMNS (* EXCLUDE (flag)) KEEP (store, heat)") == {"a=x": 1}
    assert items_of(db, "t", "BASKET id COLUMNS (* EXCLUDE heat, store) KEEP (store)").keys() == {
        "a=x",
        "flag=true",
        "store=n",
    }
    db.sql("INSERT INTO t VALUES (2, 'y', 'n', 6, false)")
    found = records(
        db, "MINE CONTEXT RULES FROM t BASKET id COLUMNS (*) PER store CONTEXT (heat <= 9) WITH (min_count = 1)"
    )
    assert {item.split("=")[0] for rule in found for item in rule["antecedent"]} == {"a", "flag"}


def test_quantile_bins(db):
    assert column(db, list(range(1, 101))) == {"x=[1, 26)": 25, "x=[26, 51)": 25, "x=[51, 76)": 25, "x=[76, 100]": 25}
    assert rows(db, "SELECT \"column\", value, low, high FROM index_items('shaped') WHERE low = 1") == [
        ("x", "[1, 26)", 1, 26)
    ]
    assert column(db, [0] * 92 + list(range(1, 9)), "BINS 3") == {"x=0": 92, "x=[1, 5)": 4, "x=[5, 8]": 4}
    assert column(db, [7] * 5, "BINS 4") == {"x=7": 5}
    assert column(db, [n / 3 for n in range(1, 13)], "BINS 2") == {"x=[0.3333, 2.333)": 6, "x=[2.333, 4]": 6}


@pytest.mark.parametrize(
    ("values", "items"),
    [(range(31), 31), (range(32), 4), ([n / 2 for n in range(10)], 10), ([n / 2 for n in range(11)], 4)],
)
def test_when_numbers_are_binned_unasked(db, values, items):
    assert len(column(db, list(values))) == items
    assert len(column(db, list(values), "BINS NONE")) == len(values)


def test_explicit_bins_keep_values_outside(db):
    expected = {"x=(-inf, 0)": 1, "x=[0, 18)": 2, "x=[18, 65]": 2, "x=(65, inf)": 2}
    assert column(db, [-1.0, 0.0, 17.9, 18.0, 65.0, 66.0, math.inf, math.nan, None], "BINS [0, 18, 65]") == expected


def test_odd_numbers(db):
    values = [math.nan, None, math.inf, -math.inf, 0.0, -0.0, 1.0, 2.0]
    assert column(db, values, "BINS NONE") == {"x=inf": 1, "x=-inf": 1, "x=0.0": 2, "x=1.0": 1, "x=2.0": 1}
    assert column(db, values, "BINS 1") == {"x=inf": 1, "x=-inf": 1, "x=[0, 2]": 4}
    assert column(db, [math.nan, math.inf], "BINS 3") == {"x=inf": 1}
    assert column(db, [None], kind="::INTEGER") == {}


def test_dates(db):
    days = [date(2020, month, day) for month in (1, 2) for day in range(1, 21)]
    assert column(db, days, "BINS 2") == {"x=[2020-01-01, 2020-02-01)": 20, "x=[2020-02-01, 2020-02-20]": 20}
    assert column(db, days, "BINS ['2020-01-11', DATE '2020-03-01']") == {
        "x=(-inf, 2020-01-11)": 10,
        "x=[2020-01-11, 2020-03-01]": 30,
    }
    assert column(db, days[:1]) == {"x=2020-01-01": 1}


@given(st.lists(st.floats(-1e9, 1e9) | st.sampled_from([0.0, 1.0]), min_size=1, max_size=40), st.integers(1, 6))
def test_a_bins_bounds_hold_exactly_its_values(shared_db, values, bins):
    column(shared_db, values, f"BINS {bins}")
    for label, low, high, size in rows(shared_db, "SELECT value, low, high, count FROM index_items('shaped')"):
        assert size == sum(low <= value < high or (value == high and label[-1] != ")") for value in values)


def test_missing_markers(db):
    source = "(SELECT CASE WHEN i = 0 THEN '?' ELSE i::VARCHAR END AS x, -1.0::DOUBLE AS y FROM range(41) t(i))"
    assert list(items_of(db, source, "COLUMNS (*) MISSING ('?', -1)").values()) == [10] * 4
    fails(db, f"CREATE MINING INDEX b ON {source} COLUMNS (x BINS 3)", "'?'", "MISSING")


def test_bad_bins(shop):
    for bins, phrase in (
        ("[5, 1]", "must rise"),
        ("[1]", "two edges"),
        ("0", "from 1"),
        ("['a', 'b']", "a number"),
        ("[heat, 5]", "constant"),
        ("[random(), 5]", "constant"),
    ):
        fails(shop, f"CREATE MINING INDEX b ON sales COLUMNS (heat BINS {bins})", phrase)


def test_a_columns_identity_is_not_read_from_labels(db):
    assert items_of(db, "(SELECT 'b=c' AS a, 'c' AS \"a=b\")", "COLUMNS (*)").keys() == {"a=b=c", '"a=b"=c'}
    found = records(db, "MINE RULES FROM shaped WITH (min_count = 1, consequent = ['a=b'])")
    assert [rule["consequent"] for rule in found] == [['"a=b"=c']]


def test_flags(db):
    db.sql("CREATE TABLE t AS FROM (VALUES (7, true, 1, 'Yes', 1.0), (8, NULL, 0, 'no', 0.0)) v(id, a, b, c, d)")
    assert items_of(db, "t", "BASKET id FLAGS (*)") == {"a": 1, "b": 1, "c": 1, "d": 1}
    assert items_of(db, "t", "FLAGS (a, id > 0 AS known)") == {"a": 1, "known": 2}
    fails(db, "MINE RULES FROM t FLAGS (*) WITH (min_count = 1)", "column id holds '7'", "EXCLUDE")
    assert count(db, "FROM mine_itemsets('t', flags := ['a', 'b'], min_count := 1)") == 3


def test_hierarchy_of_other_types_and_cycles(db):
    db.sql(
        "CREATE TABLE t AS SELECT [1, 2] AS items; CREATE TABLE tree AS FROM (VALUES (1, 'odd'), (3, 'odd')) v(c, p)"
    )
    shape = "ITEMS items HIERARCHY tree CHILD c PARENT p"
    assert items_of(db, "t", shape) == {"1": 1, "2": 1, "odd": 1}
    assert one(db, "SELECT ancestors FROM index_items('shaped') WHERE item = '1'") == ["odd"]
    db.sql("CREATE OR REPLACE TABLE tree AS FROM (VALUES (1, 5), (5, 6), (6, 5)) v(c, p)")
    for statement in (f"MINE RULES FROM t {shape} WITH (min_count = 1)", "REFRESH MINING INDEX shaped"):
        fails(db, statement, "cycle", "5 is its own ancestor")


def test_text_items_under_a_hierarchy_of_numbers(db):
    shape = "ITEMS items HIERARCHY (SELECT 1 AS c, 2 AS p) CHILD c PARENT p"
    assert items_of(db, "(SELECT ['x', '1'] AS items)", shape) == {"x": 1, "1": 1, "2": 1}


def test_qualified_columns_and_struct_fields(db):
    db.sql("CREATE TABLE t AS SELECT {'id': n} AS k, {'heat': n} AS sky, n % 2 AS x, n % 2 AS y FROM range(4) r(n)")
    keep = "KEEP (sum(t.x) AS sum_x, max(sky.heat) AS peak)"
    assert len(items_of(db, "t", f"BASKET k.id COLUMNS (* EXCLUDE sky) {keep}")) == 4
    assert rows(db, "FROM matching_baskets('shaped', ['x=1'])") == [(1, 1, 1), (3, 1, 3)]
    for question in ("shaped CONTEXT (shaped.peak <= 1)", "t FLAGS (x, y) CONTEXT (sky.heat <= 1, t.x <= 5)"):
        found = records(db, f"MINE CONTEXT RULES FROM {question} WITH (min_count = 1, forms = [])")
        assert {rule["normal_count"] for rule in found} == {1}


@pytest.mark.parametrize(
    ("how", "same"),
    [
        ("(x BINS [CAST(-5 AS INT), 10])", "(x BINS [-5, 10])"),
        ("(x BINS [0, 5::INT * 3])", "(x BINS [0, 15])"),
        ("(x BINS [-(1 + 1), 2.5::DOUBLE, 1e1::DOUBLE])", "(x BINS [-2, 2.5, 10])"),
        ("(x) MISSING (CAST(-1 AS INT))", "(x) MISSING (-1)"),
    ],
)
def test_edges_and_markers_are_the_values_of_their_expressions(db, how, same):
    source = "(FROM range(-9, 20) t(x))"
    assert items_of(db, source, f"COLUMNS {how}") == items_of(db, source, f"COLUMNS {same}")
    db.sql(f"CREATE MINING INDEX b ON {source} COLUMNS (x BINS [?, ?])", [-5, 10])
    assert one(db, "SELECT count FROM index_items('b') WHERE value = '[-5, 10]'") == 16


@pytest.mark.parametrize("kind", ["FLOAT", "DOUBLE", "DECIMAL(4, 1)", "DECIMAL(18, 1)", "DECIMAL(38, 1)", "VARCHAR"])
def test_a_value_on_an_edge_starts_its_bin_in_any_type(db, kind):
    assert column(db, [0.1, 0.7, 0.7, 0.9], "BINS [0.1, 0.7, 0.9]", f"::{kind}") == {
        "x=[0.1, 0.7)": 1,
        "x=[0.7, 0.9]": 3,
    }


def test_labels_are_duckdbs_text_for_every_type(db):
    db.sql("CREATE TABLE t AS SELECT * EXCLUDE (varchar, struct, struct_of_arrays) FROM test_all_types()")
    expected = "SELECT DISTINCT name || '=' || value FROM (UNPIVOT (SELECT COLUMNS(*)::VARCHAR FROM t) ON COLUMNS(*))"
    assert items_of(db, "t", "COLUMNS (*)").keys() == {item for (item,) in rows(db, expected)}


def test_aggregates_may_chain_calls_and_name_the_schema(shop):
    keep = "KEEP (max(product.lower()) AS m, min(main.sales.product) AS n, max([x + heat FOR x IN [1]]) AS l)"
    shop.sql(f"CREATE MINING INDEX b ON sales BASKET order_id ITEM product {keep}")
    assert rows(shop, "FROM matching_baskets('b', ['A', 'E', 'F'])") == [(7, "f", "A", [22])]
