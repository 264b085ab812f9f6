"""What a connection remembers between questions must never hide a change."""

import os
import threading

import pytest
from helpers import count, fails, itemsets, rows

import dbmine
from dbmine.engine import prefetch
from dbmine.engine.jobs import loading
from dbmine.index import freshness

ASK = "MINE ITEMSETS FROM b WITH (min_count = 1)"
REST = ["WHERE k < 4 WITH (min_count = 1)", "WITH (min_count = 3)"]
QUESTIONS = [ASK, "FROM mine_itemsets('b', min_count := 1)", "FROM matching_baskets('b', [1])"]


@pytest.fixture
def scans(monkeypatch):
    """For each look at an index's state, whether the source was scanned."""
    seen, read_state = [], loading.read_state

    def spy(inputs):
        seen.append("source" in inputs.facts["state"].get("checks", ["source"]))
        return read_state(inputs)

    monkeypatch.setattr(loading, "read_state", spy)
    monkeypatch.setattr(freshness, "SETTLING_SECONDS", 0)
    return seen


@pytest.fixture
def db(tmp_path):
    with dbmine.connect(tmp_path / "shop.duckdb") as database:
        database.sql("CREATE TABLE t AS SELECT i // 2 AS k, i % 3 AS item FROM range(12) r(i)")
        database.sql("CREATE MINING INDEX b ON t BASKET k ITEM item")
        yield database


def is_scanned_again(db, scans, question=ASK):
    assert rows(db, question) == rows(db, question)
    return scans[-1]


@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.parametrize("writer", ["same", "cursor", "connection", "raw"])
@pytest.mark.parametrize("after", ["SELECT 1", "CHECKPOINT"])
def test_a_repeat_skips_the_scan_until_anyone_writes(db, scans, tmp_path, question, writer, after):
    db.sql(after)
    assert not is_scanned_again(db, scans, question)
    writers = {"same": lambda: db, "cursor": db.cursor, "raw": lambda: db.connection}
    other = writers.get(writer, lambda: dbmine.connect(tmp_path / "shop.duckdb"))()
    other.sql("UPDATE t SET item = 2 WHERE k = 0")
    other.sql(after)
    fails(db, question, "REFRESH")


def test_a_recent_write_is_not_trusted(db, scans, monkeypatch):
    monkeypatch.setattr(freshness, "SETTLING_SECONDS", 3600)
    assert is_scanned_again(db, scans)


def test_transactions_see_their_own_state(db, scans):
    assert not is_scanned_again(db, scans)
    db.sql("BEGIN; DELETE FROM t WHERE k = 0")
    fails(db, ASK, "REFRESH")
    db.sql("ROLLBACK; BEGIN; FROM t")
    db.sql(ASK)
    db.cursor().sql("DELETE FROM t WHERE k = 0")
    assert is_scanned_again(db, scans)
    db.sql("COMMIT")
    fails(db, ASK, "REFRESH")


def test_a_snapshot_or_an_unread_query_proves_nothing(db, scans):
    db.sql("DELETE FROM t WHERE k = 0")
    db.sql("MINE ITEMSETS FROM b WITH (min_count = 1, snapshot = true)")
    db.sql("FROM mine_itemsets('b', min_count := 1) LIMIT 0")
    fails(db, ASK, "REFRESH")


def test_a_temporary_index_of_the_same_name_is_checked(db, scans):
    assert not is_scanned_again(db, scans)
    db.sql("CREATE TEMP TABLE u AS FROM t; CREATE TEMP MINING INDEX b ON u BASKET k ITEM item; DELETE FROM u")
    fails(db, ASK, "REFRESH")


@pytest.mark.parametrize(
    "source",
    [
        "v BASKET k ITEM item",
        "other.t BASKET k ITEM item",
        "'{folder}/t.csv' BASKET k ITEM item",
        "read_csv('{folder}/t.csv') BASKET k ITEM item",
        "t BASKET k ITEM item WHERE k < getvariable('last')",
        "t BASKET k ITEM item WHERE current_date > '2000-01-01'",
        "t BASKET k ITEM item WHERE k IN (SELECT k FROM other.t)",
        "t BASKET k ITEM same(item)",
        "t BASKET k ITEM item HIERARCHY other.t CHILD item PARENT item + 9",
        "generated BASKET k ITEM twice",
    ],
)
def test_a_source_that_reaches_further_is_always_scanned(db, scans, tmp_path, source):
    db.sql(f"""
        CREATE VIEW v AS FROM t; ATTACH ':memory:' AS other; CREATE TABLE other.t AS FROM t; SET VARIABLE last = 9;
        COPY t TO '{tmp_path}/t.csv'; CREATE MACRO same(x) AS x; CREATE TABLE generated (k INT, twice AS (2 * k));
        CREATE OR REPLACE MINING INDEX b ON {source.format(folder=tmp_path)}
    """)
    assert is_scanned_again(db, scans)


def test_a_file_rewritten_with_its_old_size_and_time_is_noticed(db, scans, tmp_path):
    (path := tmp_path / "t.csv").write_text("k,item\n1,1\n1,2\n")
    db.sql(f"CREATE OR REPLACE MINING INDEX b ON '{path}' BASKET k ITEM item")
    is_scanned_again(db, scans)
    before = path.stat()
    path.write_text("k,item\n1,1\n1,3\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    fails(db, ASK, "REFRESH")


def test_a_changed_setting_brings_a_scan(db, scans):
    assert not is_scanned_again(db, scans)
    db.sql("SET default_collation = 'nocase'")
    db.sql(ASK)
    assert scans[-1]


def test_a_commit_from_another_thread_is_never_missed(db, scans, monkeypatch):
    monkeypatch.setattr(freshness, "SETTLING_SECONDS", 0.02)
    for turn in range(10):
        writer = threading.Timer(0.04, db.cursor().sql, [f"INSERT INTO t VALUES ({100 + turn}, 1)"])
        writer.start()
        with pytest.raises(dbmine.Error, match="REFRESH"):
            while writer.is_alive():
                db.sql(ASK)
            db.sql(ASK)
        writer.join()
        db.sql("REFRESH MINING INDEX b")


@pytest.fixture
def fetches(monkeypatch):
    seen, fetch = [], prefetch._fetch
    monkeypatch.setattr(prefetch, "_fetch", lambda *arguments: seen.append(1) or fetch(*arguments))
    return seen


@pytest.mark.parametrize("where", ["", "WHERE k < 99"])
def test_loaded_data_is_reused_but_never_outlives_its_index(db, fetches, where):
    question = f"MINE ITEMSETS FROM b {where} WITH (min_count = 1)"
    before = rows(db, question)
    assert (rows(db, question), len(fetches)) == (before, 1)
    db.sql("BEGIN; UPDATE t SET item = (item + k) % 3; REFRESH MINING INDEX b")
    assert rows(db, question) == rows(db, "MINE ITEMSETS FROM t BASKET k ITEM item WITH (min_count = 1)") != before
    db.sql("ROLLBACK")
    assert rows(db, question) == before
    db.sql("CREATE OR REPLACE MINING INDEX b ON t BASKET k ITEM 'x'")
    assert itemsets(db, question) == {"x": 6}


def test_a_function_reuses_a_loaded_index_until_it_changes(db, scans, monkeypatch):
    read, decode = [], loading.read_holders
    monkeypatch.setattr(loading, "read_holders", lambda *arguments: read.append(1) or decode(*arguments))
    asked = "FROM mine_itemsets('b', min_count := {}, filter := {})"
    sliced, common = asked.format(1, "'k < 4'"), asked.format(3, "NULL")
    for change in ["INSERT INTO t VALUES (0, -1)", "UPDATE t SET item = item + k % 2"]:
        db.sql(f"{change}; REFRESH MINING INDEX b")
        expected = [rows(db, f"MINE ITEMSETS FROM t BASKET k ITEM item {rest}") for rest in REST]
        read.clear()
        assert [rows(db, question) for question in (sliced, common) * 3] == expected * 3
        assert len(read) == 1


def test_the_cache_keeps_to_its_bound(fetches):
    with dbmine.connect(cache_bytes=10) as db:
        db.sql("CREATE TABLE t AS SELECT [1, 2] AS items; CREATE MINING INDEX b ON t ITEMS items")
        assert (count(db, ASK), count(db, ASK), len(fetches)) == (3, 3, 2)
    with pytest.raises(dbmine.Error, match="cache_bytes"):
        dbmine.connect(cache_bytes="1GB")


def test_slices_agree_whether_or_not_the_rows_are_kept(db):
    db.sql("""
        CREATE OR REPLACE TABLE t AS SELECT i // 3 AS k, hash(i) % 200 // (1 + i % 40) AS item FROM range(900) r(i);
        CREATE OR REPLACE MINING INDEX b ON t BASKET k ITEM item
    """)
    for clauses in ["WHERE k < 9", "WHERE k % 7 = 1 PER k % 2 AS odd", "WHERE k < 9", "PER k // 5 AS few"]:
        for question in ["ITEMSETS FROM {} WITH (min_count = 1)", "RULES FROM {} WITH (min_count = 1, exclude = [0])"]:
            index, source = (f"MINE {question.format(f'{data} {clauses}')}" for data in ("b", "t BASKET k ITEM item"))
            assert rows(db, index) == rows(db, source) != []


def test_rare_items_are_loaded_when_a_later_question_needs_them(db, fetches):
    db.sql("INSERT INTO t VALUES (0, 9); REFRESH MINING INDEX b")
    sizes = [count(db, f"MINE ITEMSETS FROM b WITH (min_count = {least})") for least in (4, 1, 4)]
    assert (sizes, len(fetches)) == ([3, 10, 3], 2)


@pytest.mark.parametrize("retyped", ["item::BIGINT", "DATE '1970-01-01' + item", "(item / 100)::DECIMAL(9, 2)"])
def test_items_that_hash_alike_are_not_confused(db, retyped):
    for item in ("item", retyped):
        db.sql(f"CREATE OR REPLACE TABLE u AS SELECT k, {item} AS item FROM (SELECT k, item::INTEGER AS item FROM t)")
        db.sql("CREATE OR REPLACE MINING INDEX b ON u BASKET k ITEM item")
        direct = "MINE ITEMSETS FROM u BASKET k ITEM item WITH (min_count = 1)"
        assert (db.sql(ASK).types, rows(db, ASK)) == (db.sql(direct).types, rows(db, direct))
