"""Storing, finding, checking and moving an index."""

import shutil
from pathlib import Path

import duckdb
import pytest
from helpers import count, fails, one, records, rows

import dbmine
from dbmine.index import build, storage

MINE = "MINE RULES FROM baskets WITH (min_count = 2)"
SNAPSHOT = "MINE RULES FROM baskets WITH (min_count = 2, snapshot = true)"
INDEX = "CREATE OR REPLACE MINING INDEX baskets ON sales BASKET order_id ITEM product"


def objects(db):
    return rows(db, "SELECT table_catalog, table_name FROM information_schema.tables")


@pytest.fixture
def shop_file(shop, tmp_path):
    path = tmp_path / "shop.duckdb"
    shop.sql(
        f"ATTACH '{path}' AS file; CREATE TABLE file.sales AS FROM sales; USE file; {INDEX}; USE memory; DETACH file"
    )
    return path


def test_create_show_and_drop(shop):
    (summary,) = records(shop, "SHOW MINING INDEXES")
    assert [summary[name] for name in ("name", "baskets", "items", "entries", "format_version")] == [
        "baskets",
        10,
        6,
        32,
        2,
    ]
    assert records(shop, "CREATE MINING INDEX IF NOT EXISTS Baskets ON sales ITEMS [1]") == [summary]
    shop.sql("DROP MINING INDEX BASKETS; DROP MINING INDEX IF EXISTS baskets")
    assert objects(shop) == [("memory", "sales")]
    assert shop.sql("SHOW MINING INDEXES").columns == list(summary)


def test_mining_a_source_stores_nothing_and_changes_no_setting(shop):
    before = objects(shop), rows(shop, "FROM duckdb_settings()")
    assert len(shop.sql("MINE RULES FROM sales BASKET order_id ITEM product WITH (min_count = 1)"))
    shop.sql(f"FROM ({MINE}) LIMIT 1; {INDEX}")
    assert (objects(shop), rows(shop, "FROM duckdb_settings()")) == before


@pytest.mark.parametrize(
    "shape", ["BASKET order_id ITEM product", "BASKET order_id ITEM product KEEP (sum(price) AS s)", "COLUMNS (*)"]
)
def test_a_build_reads_the_source_once(shop, shape):
    shop.sql("CREATE SEQUENCE reads; CREATE VIEW counted AS FROM sales WHERE nextval('reads') > order_id - 99")
    shop.sql(f"CREATE MINING INDEX b ON counted {shape}")
    assert one(shop, "SELECT currval('reads')") == 32


@pytest.mark.parametrize(
    "change",
    [
        "INSERT INTO sales VALUES (11, 'A', 1, 'Spain', 1)",
        "DELETE FROM sales WHERE order_id = 1 AND product = 'A'",
        "UPDATE sales SET product = translate(product, 'AF', 'FA') WHERE (order_id, product) IN ((1, 'A'), (8, 'F'))",
        "UPDATE sales SET country = 'Italy' WHERE order_id = 1",
        "UPDATE sales SET price = 3 WHERE order_id = 1",
        "ALTER TABLE sales ALTER product TYPE ENUM('F', 'E', 'D', 'C', 'B', 'A')",
    ],
)
def test_any_change_makes_the_index_stale(shop, change):
    before = rows(shop, MINE)
    shop.connection.cursor().execute(change)
    shop.sql("CREATE TABLE r AS SELECT ['A'] AS antecedent, ['B'] AS consequent")
    lookups = (
        "index_items('baskets')",
        "matching_baskets('baskets', ['Q'])",
        "evaluate_rules('baskets', 'r')",
        "rule_baskets('baskets', 'r')",
    )
    for query in (MINE, *(f"FROM {call}" for call in lookups), *(f"SELECT count(*) FROM {call}" for call in lookups)):
        fails(shop, query, "REFRESH MINING INDEX baskets")
    assert rows(shop, SNAPSHOT) == before
    shop.sql("REFRESH MINING INDEX baskets")
    assert rows(shop, MINE) == rows(shop, "MINE RULES FROM sales BASKET order_id ITEM product WITH (min_count = 2)")


def test_row_order_unused_columns_and_list_order_do_not_matter(shop):
    shop.sql("CREATE MINING INDEX lists ON (SELECT list(product) AS l FROM sales GROUP BY order_id) ITEMS l")
    before = rows(shop, MINE)
    shop.sql("CREATE OR REPLACE TABLE sales AS SELECT 1 AS unused, * FROM sales ORDER BY product DESC")
    assert rows(shop, MINE) == rows(shop, MINE.replace("baskets", "lists")) == before


def test_a_new_column_reaches_a_star(db):
    db.sql("CREATE TABLE t AS SELECT 1 AS a; CREATE MINING INDEX b ON t COLUMNS (*); ALTER TABLE t ADD b INT DEFAULT 2")
    fails(db, "FROM index_items('b')", "REFRESH")
    assert records(db, "REFRESH MINING INDEX b")[0]["items"] == 2


def test_a_source_that_does_not_repeat(shop):
    shop.sql(f"{INDEX} || (random() * 1e9)::INT; REFRESH MINING INDEX baskets")
    fails(shop, MINE, "does not repeat", "snapshot")


@pytest.mark.parametrize(
    "change", ["DROP TABLE sales", "ALTER TABLE sales RENAME TO old", "ALTER TABLE sales DROP product"]
)
def test_a_lost_source(shop, change):
    before = rows(shop, MINE)
    shop.sql(change)
    for statement in (MINE, "REFRESH MINING INDEX baskets", f"CREATE TABLE r AS {MINE}"):
        fails(shop, statement, "source of the mining index baskets cannot be read", "snapshot")
    assert rows(shop, SNAPSHOT) == before


def test_a_refresh_never_reads_a_temporary_table_of_the_same_name(shop):
    shop.sql("CREATE TEMP TABLE sales AS FROM sales LIMIT 3")
    fails(shop, "REFRESH MINING INDEX baskets", "hides it")


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE baskets__mining_bitmaps SET bitmap = bitmap[:-3] || '\\x09\\x00'::BLOB WHERE item = 'E'",
        "UPDATE baskets__mining_bitmaps SET bitmap = 'junk' WHERE item = 'A'",
        "DELETE FROM baskets__mining_bitmaps WHERE item = 'A'",
        "DELETE FROM baskets__mining_items",
        "UPDATE baskets__mining_items SET count = 0",
        "UPDATE baskets__mining_baskets SET country = 'Spain'",
        "UPDATE baskets__mining_index SET baskets = 20",
        "DROP TABLE baskets__mining_bitmaps",
        "ALTER TABLE baskets__mining_items DROP count",
    ],
)
def test_a_damaged_index_is_refused_and_a_refresh_mends_it(shop, damage):
    question = "MINE RULES FROM baskets PER country WITH (min_count = 2, snapshot = true)"
    before = rows(shop, question)
    shop.sql(damage)
    fails(shop, question, "damaged", "REFRESH MINING INDEX baskets")
    shop.sql("REFRESH MINING INDEX baskets")
    assert rows(shop, question) == before


@pytest.mark.parametrize(
    ("damage", "phrase"),
    [
        ("UPDATE baskets__mining_index SET format_version = 3", "format version 3"),
        ("CREATE OR REPLACE TABLE baskets__mining_index AS SELECT 3 AS format_version", "format version 3"),
        ("DELETE FROM baskets__mining_index", "damaged"),
        ("DROP TABLE baskets__mining_index", "damaged"),
        ("DROP VIEW baskets__mining_check", "damaged"),
    ],
)
def test_an_index_that_only_a_rebuild_mends(shop, damage, phrase):
    shop.sql(damage)
    for statement in (MINE, "REFRESH MINING INDEX baskets"):
        fails(shop, statement, phrase, "CREATE OR REPLACE MINING INDEX")
    assert len(shop.sql("SHOW MINING INDEXES")) == ("DROP TABLE" not in damage)
    shop.sql(INDEX)
    assert rows(shop, MINE)


def test_an_index_of_format_1_opens_whole(db):
    """The fixture is an export made when the format was first released. It must never be regenerated."""
    db.sql(f"IMPORT DATABASE '{Path(__file__).parent / 'formats' / '1'}'")
    question = "MINE RULES FROM {} PER country WITH (min_count = 2)"
    shapes = {
        "baskets": "BASKET order_id ITEM product HIERARCHY groups CHILD product PARENT aisle",
        "wide": "COLUMNS (product, heat BINS 2)",
    }
    for _ in range(2):
        for name, shape in shapes.items():
            assert rows(db, question.format(name)) == rows(db, question.format(f"sales {shape}")) != []
        db.sql(
            "INSERT INTO sales VALUES (99, 'A', 'Spain', 9); REFRESH MINING INDEX baskets; REFRESH MINING INDEX wide"
        )


@pytest.mark.parametrize("limit", ["MAX_BASKETS", "MAX_ITEMS", "MAX_ENTRIES", "MAX_BYTES"])
def test_a_build_past_a_limit_is_refused_and_the_transaction_lives(shop, monkeypatch, limit):
    before = rows(shop, MINE), objects(shop)
    shop.sql("BEGIN; INSERT INTO sales VALUES (11, 'A', 1, 'Spain', 1)")
    with monkeypatch.context() as patch:
        patch.setattr(storage, limit, 5)
        fails(shop, INDEX, "the limit is 5")
    shop.sql("COMMIT")
    assert (rows(shop, SNAPSHOT), objects(shop), count(shop, "FROM sales")) == (*before, 33)


def test_index_changes_join_the_transaction(shop):
    before = rows(shop, MINE), objects(shop)
    shop.sql("BEGIN; DELETE FROM sales WHERE order_id > 3")
    call = "FROM mine_rules('baskets', min_count := 1)"
    for stale in (
        MINE,
        f"CREATE TABLE IF NOT EXISTS r AS {MINE}",
        f"CREATE TABLE r AS {MINE}",
        call,
        f"CREATE TABLE r AS {call}",
    ):
        fails(shop, stale, "REFRESH")
    shop.sql("REFRESH MINING INDEX baskets; CREATE MINING INDEX other ON sales ITEMS [product]")
    assert {rule["baskets"] for rule in records(shop, MINE)} == {3}
    shop.sql("DROP MINING INDEX baskets; ROLLBACK")
    assert (rows(shop, MINE), objects(shop)) == before


def test_a_duckdb_error_says_that_it_aborted_the_transaction(shop):
    before = rows(shop, MINE)
    fails(shop, f"{INDEX}::INTEGER", "Conversion Error")
    shop.sql("BEGIN")
    fails(shop, f"{INDEX}::INTEGER", "Conversion Error", "ROLLBACK")
    shop.sql("ROLLBACK")
    assert rows(shop, MINE) == before


def test_half_a_write_can_never_be_committed(shop, monkeypatch):
    def interrupt(*arguments, **named):
        raise KeyboardInterrupt

    before = rows(shop, MINE)
    monkeypatch.setattr(build, "write", interrupt)
    shop.sql("BEGIN")
    with pytest.raises(KeyboardInterrupt):
        shop.sql(INDEX)
    shop.sql("COMMIT")
    assert rows(shop, MINE) == before


def test_read_only(shop, shop_file):
    content = shop_file.read_bytes()
    with dbmine.connect(shop_file, read_only=True) as db:
        assert rows(db, MINE) == rows(shop, MINE)
        for statement in (INDEX, "REFRESH MINING INDEX baskets", "DROP MINING INDEX baskets"):
            fails(db, statement, "read-only", "TEMP")
        db.sql("CREATE TEMP MINING INDEX t ON sales BASKET order_id ITEM product; REFRESH MINING INDEX t")
        assert rows(db, MINE.replace("baskets", "t")) == rows(shop, MINE)
    assert shop_file.read_bytes() == content


def test_the_database_opens_without_dbmine(shop_file):
    with duckdb.connect(shop_file) as plain:
        assert all(plain.sql(f"FROM {name}").fetchall() for (name,) in plain.sql("SHOW TABLES").fetchall())
        plain.execute("ALTER TABLE sales RENAME TO orders")


def test_a_file_that_is_renamed_attached_or_exported(shop, shop_file, tmp_path):
    expected, moved = rows(shop, MINE), shutil.move(shop_file, tmp_path / "moved.duckdb")
    with dbmine.connect(moved) as db:
        assert rows(db, MINE) == expected
        for form in ("csv", "parquet"):
            db.sql(f"EXPORT DATABASE '{tmp_path}/{form}' (FORMAT {form})")
            with dbmine.connect() as imported:
                imported.sql(f"IMPORT DATABASE '{tmp_path}/{form}'")
                assert rows(imported, MINE) == expected
    shop.sql(f"ATTACH '{moved}' AS other; DELETE FROM sales")
    assert rows(shop, MINE.replace("baskets", "other.baskets")) == expected
    shop.sql("INSERT INTO other.sales SELECT * REPLACE (order_id + 10 AS order_id) FROM other.sales")
    assert records(shop, "REFRESH MINING INDEX other.main.baskets")[0]["baskets"] == 20
    shop.sql("DROP TABLE other.sales")
    fails(shop, "REFRESH MINING INDEX other.baskets", "dropped")


def test_other_schemas_databases_and_views(shop):
    expected = rows(shop, MINE)
    shop.sql("""
        ATTACH ':memory:' AS marts; CREATE SCHEMA marts.mining; CREATE SCHEMA "ré w";
        CREATE VIEW "ré w".lines AS FROM main.sales; USE memory."ré w";
        CREATE MINING INDEX marts.mining.b ON (WITH l AS (FROM lines AS x WHERE 'é' != '') FROM l)
            BASKET order_id ITEM product;
        USE marts; CREATE TABLE lines AS SELECT 1; REFRESH MINING INDEX mining.b
    """)
    assert (
        rows(shop, MINE.replace("baskets", "mining.b"))
        == rows(shop, "FROM mine_rules('marts.mining.b', min_count := 2)")
        == expected
    )
    fails(shop, MINE.replace("baskets", "b"), "marts.mining.b")


@pytest.mark.parametrize(
    "source", ["'lake/*/*.parquet'", "read_parquet(['lake/*/*.parquet'], hive_partitioning = true)"]
)
def test_partitioned_files_are_found_from_another_directory(shop, tmp_path, monkeypatch, source):
    monkeypatch.chdir(tmp_path)
    shop.sql("COPY sales TO 'lake' (FORMAT parquet, PARTITION_BY country)")
    shop.sql(f"CREATE MINING INDEX lake ON {source} BASKET order_id ITEM product KEEP (country)")
    monkeypatch.chdir("/")
    question = "MINE RULES FROM {} PER country WITH (min_count = 2)"
    assert rows(shop, question.format("lake")) == rows(shop, question.format("baskets"))
    shutil.rmtree(tmp_path / "lake" / "country=Spain")
    fails(shop, question.format("lake"), "REFRESH")
    assert records(shop, "REFRESH MINING INDEX lake")[0]["baskets"] == 6


@pytest.mark.parametrize(
    "setting",
    [
        "default_order = 'DESC'",
        "integer_division = true",
        "preserve_insertion_order = false",
        "threads = 1",
        "default_collation = 'nocase'",
        "preserve_identifier_case = 'uppercase'",
        "arrow_large_buffer_size = true",
        "arrow_lossless_conversion = true",
        "arrow_output_version = '1.4'; SET produce_arrow_string_view = true; SET arrow_output_list_view = true",
    ],
)
def test_the_callers_settings_change_no_answer(shop, setting):
    questions = (
        MINE,
        "MINE CONTEXT RULES FROM sales COLUMNS (product, order_id BINS 2) PER country"
        " CONTEXT (heat <= 9) WITH (min_count = 1)",
        "FROM mine_rules('baskets', top_k := 3, min_count := 1, exclude := 'A')",
    )
    before = [rows(shop, question) for question in questions]
    shop.sql(f"SET {setting}; {INDEX}")
    assert [rows(shop, question) for question in questions] == before


@pytest.mark.parametrize(
    ("shape", "before", "after"),
    [
        ("ITEMS v", "[2]", "[2, 0]"),
        ("ITEMS v", "[true]", "[true, false]"),
        ("ITEMS v", "[0::HUGEINT]", "[-1]"),
        ("BASKET 1 ITEM 1 KEEP (sum(v) AS s)", "0::DECIMAL(38, 2)", "-0.01"),
        ("BASKET 1 ITEM 1 KEEP (v)", "[]::INT[]", "NULL"),
        ("COLUMNS (v)", "INTERVAL 1 MONTH", "INTERVAL 30 DAY"),
        *(
            (shape, *edit)
            for edit in (("'0000000000000000'", "'0000000900000005'"), ("'milk' COLLATE NOCASE", "'MILK'"))
            for shape in (
                "BASKET v ITEM 1",
                "BASKET 1 ITEM v",
                "ITEMS [v]",
                "COLUMNS (v)",
                "ITEMS [1] KEEP (max(v) AS m)",
            )
        ),
    ],
)
def test_changes_that_duckdbs_own_hash_would_miss(db, shape, before, after):
    db.sql(f"CREATE TABLE t AS SELECT {before} AS v; CREATE MINING INDEX b ON t {shape}")
    db.sql(f"DELETE FROM t; INSERT INTO t VALUES ({after})")
    fails(db, "FROM index_items('b')", "REFRESH")


def test_labels_of_zoned_times_follow_the_zone(db):
    db.sql("SET TimeZone = 'UTC'; CREATE TABLE t AS SELECT TIMESTAMPTZ '2020-01-01 02:00:00+00' AS z")
    db.sql("CREATE MINING INDEX b ON t COLUMNS (z BINS ['2020-01-01', '2020-02-01']); SET TimeZone = 'America/Lima'")
    assert one(db, "REFRESH MINING INDEX b; SELECT value FROM index_items('b')") == "(-inf, 2020-01-01)"


@pytest.mark.parametrize(
    ("kept", "follows"),
    [
        ("min(z::DATE)", True),
        ("hour(max(z))", True),
        ("min(to_timestamp(n)::DATE)", True),
        ("min(t::TIMESTAMPTZ)", True),
        ("arg_min(n, z)", False),
        ("min(z) AS z, sum(n * 2)", False),
    ],
)
def test_a_kept_aggregate_is_stale_in_another_zone_if_it_follows_the_zone(db, kept, follows):
    shape = f"BASKET 1 ITEM 1 KEEP ({kept} AS v)"
    db.sql(f"""
        SET TimeZone = 'UTC';
        CREATE TABLE t AS SELECT TIMESTAMPTZ '2020-01-01 02:00:00+00' AS z, TIMESTAMP '2020-01-01' AS t, 0 AS n;
        CREATE MINING INDEX b ON t {shape};
        SET TimeZone = 'America/Lima';
        CREATE MINING INDEX rebuilt ON t {shape}
    """)
    assert records(db, "REFRESH MINING INDEX b")[0]["baskets_written"] == follows
    assert rows(db, "FROM matching_baskets('b', [])") == rows(db, "FROM matching_baskets('rebuilt', [])")


def test_a_refresh_renumbers_keyless_rows(db):
    db.sql("CREATE TABLE t AS SELECT [n] AS items FROM range(3) r(n); CREATE MINING INDEX b ON t ITEMS items")
    db.sql("DELETE FROM t WHERE items = [0]; INSERT INTO t VALUES ([0]); REFRESH MINING INDEX b")
    assert one(db, "FROM matching_baskets('b', [0])") == 3


@pytest.mark.parametrize(
    "kept", ["current_date - max(heat)::INT", "getvariable('v') - max(heat)", "sum(vat(price))", "max(now())"]
)
def test_an_aggregate_that_could_change_by_itself_is_refused(shop, kept):
    shop.sql("CREATE MACRO vat(x) AS x * 1.2")
    fails(shop, f"{INDEX} KEEP ({kept} AS k)", "could change")
    shop.sql(f"{INDEX} KEEP (CAST(coalesce(sum(price) FILTER (WHERE heat IN (3, 6)), 0) AS DECIMAL(9, 1)) AS k)")


def test_a_users_table_with_a_side_name_is_left_alone(shop):
    shop.sql("CREATE TABLE b__mining_items AS SELECT 1; DROP MINING INDEX IF EXISTS b")
    fails(shop, "CREATE OR REPLACE MINING INDEX b ON sales ITEMS [product]", "b__mining_items, which is taken")
    assert count(shop, "FROM b__mining_items") == 1
