"""An edit to a value of any type, or to what its meaning depends on, makes the index stale."""

from pathlib import Path

import pytest
from helpers import fails, records, rows
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import dbmine

INTEGERS = ["0", "1", "-1", "127"]
MOMENTS = ["'2020-01-01'", "'2020-01-02'", "'1970-01-01'", "'infinity'"]
TEXTS = ["''", "'a'", "'A'", "'NULL'", "'a, a'", "'0000000000000000'", "'0000000900000005'"]
# For each of DuckDB's types, values that all differ, with those that its hash confuses.
VALUES = {
    **dict.fromkeys(["TINYINT", "SMALLINT", "INTEGER", "BIGINT", "BIGNUM", "FLOAT", "DOUBLE"], INTEGERS),
    **dict.fromkeys(["UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT"], INTEGERS[:2]),
    **dict.fromkeys(["DECIMAL(4, 1)", "DECIMAL(18, 3)", "DECIMAL(38, 0)", "HUGEINT"], INTEGERS),
    **dict.fromkeys(
        ["DATE", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS", "TIMESTAMPTZ", "TIMESTAMPTZ_NS"], MOMENTS
    ),
    **dict.fromkeys(["VARCHAR", "BLOB"], TEXTS),
    **dict.fromkeys(["TIME", "TIME_NS"], ("'00:00:00'", "'12:00:00'")),
    "TIMETZ": ["'12:00:00+00'", "'13:00:00+01'"],
    "UHUGEINT": ["0", "1", "18446744073709551616", "18446744073709551617"],
    "BOOLEAN": ["true", "false"],
    "UUID": ["'80000000-0000-0001-0000-000000000002'", "'80000000-0000-0002-0000-000000000001'"],
    "INTERVAL": ["'1 month'", "'30 days'", "'720 hours'"],
    "BIT": ["'0'", "'00'", "'1'"],
    "JSON": ["'1'", "'\"1\"'", "'null'"],
    "ENUM('a', 'b')": ["'a'", "'b'"],
    "VARIANT": ["1", "'1'", "[1]", "true", "'true'"],
    "UNION(a INT, b INT)": ["union_value(a := 1)", "union_value(b := 1)", "union_value(a := NULL::INT)"],
    "GEOMETRY": ["'POINT(0 1)'", "'POINT(1 0)'"],
}
SCALARS = st.sampled_from(list(VALUES)).map(lambda kind: [f"({value})::{kind}" for value in ("NULL", *VALUES[kind])])


def nested(values):
    def wrap(inner, forms):
        """Distinct values in any of the forms are distinct, and NULL differs from them all."""
        listed = [form.format(value, inner[-1]) for form in forms for value in inner]
        return [f"CASE WHEN false THEN {listed[0]} END", *listed]

    lists, struct, mapping = ["[{0}]", "[{0}, {1}]"], ["{{'a': {0}}}"], ["MAP {{1: {0}}}", "MAP {{2: {0}}}"]
    return st.builds(wrap, values, st.sampled_from([lists, struct, mapping, ["array_value({0})"]]))


SHAPES = ["BASKET 1 ITEM v", "BASKET v ITEM 1", "ITEMS [v]", "COLUMNS (v)", "ITEMS [1] KEEP (count(v) AS n)"]


@settings(max_examples=4 * settings().max_examples)
@given(st.recursive(SCALARS, nested, max_leaves=2), st.sampled_from(SHAPES), st.data())
def test_unequal_values_of_any_type_make_the_index_stale(shared_db, values, shape, data):
    before, after = data.draw(st.permutations(values))[:2]
    shared_db.sql(f"CREATE OR REPLACE TABLE t AS SELECT {before} AS v")
    kind = shared_db.sql("FROM t").types
    shared_db.sql(f"CREATE OR REPLACE MINING INDEX b ON t {shape}; FROM index_items('b')")
    shared_db.sql(f"CREATE OR REPLACE TABLE t AS SELECT {after} AS v")
    assume(shared_db.sql("FROM t").types == kind)
    fails(shared_db, "FROM index_items('b')", "REFRESH")


@pytest.mark.parametrize("kind", VALUES)
def test_each_edit_of_each_plain_type_is_seen(db, kind):
    db.sql(
        f"CREATE TABLE t AS SELECT NULL::{kind} AS v; CREATE MINING INDEX b ON t BASKET 1 ITEM 1 KEEP (count(v) AS n)"
    )
    fingerprints = [rows(db, "FROM b__mining_check")]
    for value in VALUES[kind]:
        db.sql(f"UPDATE t SET v = ({value})::{kind}")
        fingerprints.append(rows(db, "FROM b__mining_check"))
    assert len(set(map(repr, fingerprints))) == len(fingerprints)


@pytest.mark.parametrize("shape", ["BASKET k ITEM v", "BASKET v ITEM k", "ITEMS [v]", "BASKET k ITEM {'a': v}"])
@pytest.mark.parametrize(
    "change", ["ALTER TABLE t ALTER v TYPE VARCHAR COLLATE nocase", "SET default_collation = 'nocase'"]
)
def test_a_collation_that_joins_values_makes_the_index_stale(db, shape, change):
    db.sql(
        f"CREATE TABLE t AS FROM (VALUES (1, 'milk'), (2, 'Milk')) t(k, v);"
        f" CREATE MINING INDEX b ON t {shape}; {change}"
    )
    question = "SELECT len(items), count, baskets FROM (MINE ITEMSETS FROM {} WITH (min_count = 1))"
    fails(db, question.format("b"), "REFRESH")
    db.sql("REFRESH MINING INDEX b")
    assert rows(db, question.format("b")) == rows(db, question.format(f"t {shape}"))


def test_a_setting_that_an_aggregate_follows_makes_the_index_stale(db):
    db.sql("CREATE MINING INDEX b ON (SELECT 3 AS x) ITEMS [1] KEEP (max(x / 2) AS n); SET integer_division = true")
    fails(db, "FROM index_items('b')", "REFRESH")
    assert records(db, "REFRESH MINING INDEX b; FROM matching_baskets('b', [])")[0]["n"] == 1


@pytest.mark.parametrize("setting", ["default_collation = 'nocase'", "preserve_identifier_case = 'uppercase'"])
def test_a_setting_that_changes_no_value_leaves_the_index_usable(shop, setting):
    shop.sql(
        "CREATE TABLE r AS MINE RULES FROM baskets PER country WITH (min_count = 2);"
        " CREATE TABLE c AS SELECT 1 AS basket, ['A'] AS items, 'France' AS country"
    )
    questions = [
        "MINE RULES FROM baskets PER country WITH (min_count = 2)",
        "FROM evaluate_rules('baskets', 'r')",
        "FROM rule_baskets('baskets', 'r')",
        "FROM recommend('r', 'c')",
    ]
    before = [rows(shop, question) for question in questions]
    shop.sql(f"SET {setting}")
    assert [rows(shop, question) for question in questions] == before
    shop.sql("INSERT INTO sales VALUES (11, 'A', 1, 'Peru', 1); REFRESH MINING INDEX baskets")
    assert [rows(shop, question) for question in questions] == before


def test_a_relative_source_is_found_along_the_search_path(shop, tmp_path):
    shop.sql(f"COPY sales TO '{tmp_path}/found.parquet'; SET file_search_path = 'nowhere,{tmp_path}'")
    shop.sql("CREATE MINING INDEX b ON 'found.parquet' BASKET order_id ITEM product; RESET file_search_path")
    assert rows(shop, "FROM index_items('b')") == rows(shop, "FROM index_items('baskets')")


def test_an_index_of_format_1_opens_read_only_and_a_refresh_upgrades_it(tmp_path):
    path, question = tmp_path / "old.duckdb", "MINE RULES FROM baskets PER country WITH (min_count = 2)"
    with dbmine.connect(path) as db:
        db.sql(f"IMPORT DATABASE '{Path(__file__).parent / 'formats' / '1'}'")
    with dbmine.connect(path, read_only=True) as db:
        expected = rows(db, question)
        assert (
            len(db.sql(f"CREATE TEMP TABLE r AS {question}; FROM evaluate_rules('baskets', 'r')")) == len(expected) > 0
        )
    with dbmine.connect(path) as db:
        (summary,) = records(db, "REFRESH MINING INDEX baskets")
        assert (summary["format_version"], summary["baskets_written"]) == (2, 0)
    with dbmine.connect() as db:
        db.sql(f"ATTACH '{path}' AS moved (READ_ONLY)")
        assert rows(db, question.replace("baskets", "moved.baskets")) == expected


def test_a_kept_aggregate_may_take_a_dates_parts(db):
    db.sql("CREATE TABLE t AS SELECT 1 AS k, 'a' AS i, DATE '2024-03-05' AS day")
    db.sql("CREATE MINING INDEX b ON t BASKET k ITEM i KEEP (month(min(day)) AS month)")
    assert db.sql("SELECT month FROM matching_baskets('b', ['a'])").fetchall() == [(3,)]


def test_the_check_follows_a_change_of_type(db):
    question = "MINE ITEMSETS FROM b WITH (min_count = 1)"
    db.sql("CREATE TABLE t AS SELECT 1 AS k, 0 AS item; CREATE MINING INDEX b ON t BASKET k ITEM item")
    for change in ("ALTER TABLE t ALTER item TYPE HUGEINT", "UPDATE t SET item = -1"):  # DuckDB hashes both alike.
        db.sql(change)
        fails(db, question, "REFRESH")
        db.sql("REFRESH MINING INDEX b")
        assert len(db.sql(question)) == 1
