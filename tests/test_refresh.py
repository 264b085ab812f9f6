"""A refreshed index answers as a rebuilt one does, and rewrites only what changed."""

import tempfile
from pathlib import Path

import pytest
from helpers import fails, records, rows
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

import dbmine
from dbmine.index import changes, storage

SHAPES = [
    "BASKET k ITEM i KEEP (sum(n) AS total)",
    "BASKET (k, k % 2 AS odd) ITEM i WHERE n != 3",
    "BASKET k ITEM i HIERARCHY tree CHILD child PARENT parent",
    "ITEMS [i, n::VARCHAR] KEEP (k)",
    "BASKET k ITEMS range(n)",
    "BASKET k ITEMS [i, upper(i)]",
    "COLUMNS (i, n BINS 2)",
    "BASKET k COLUMNS (i, n BINS [1, 3, 5])",
    "BASKET k::DOUBLE COLUMNS (i, n) HIERARCHY tree CHILD 'i=' || child PARENT parent",
    "BASKET k FLAGS (n > 2 AS big, i = 'a' AS a)",
]
KEYS = st.none() | st.integers(0, 14)
LINES = st.lists(st.tuples(KEYS, st.sampled_from([None, *"abcd"]), st.integers(0, 6)), min_size=1, max_size=8)


@pytest.fixture(autouse=True)
def small_segments(monkeypatch):
    monkeypatch.setattr(storage, "SEGMENT_BASKETS", 3)
    monkeypatch.setattr(storage, "MAX_SMALL_SEGMENTS", 6)


def contents(db, index):
    queries = (
        f"FROM index_items('{index}')",
        f"FROM matching_baskets('{index}', [])",
        f"MINE ITEMSETS FROM {index} WITH (min_count = 1)",
    )
    by_item = f"SELECT item, b.* FROM index_items('{index}') i, matching_baskets('{index}', [i.item]) b"
    summary = f"SELECT baskets, items, entries, skipped_rows FROM {index}__mining_index"
    return [rows(db, query) for query in (*queries, by_item, summary)]


class Warehouse(RuleBasedStateMachine):
    @initialize(shape=st.sampled_from(SHAPES), lines=LINES)
    def create(self, shape, lines):
        self.folder = tempfile.TemporaryDirectory()
        self.db, self.shape, self.last = dbmine.connect(Path(self.folder.name, "w.duckdb")), shape, 20
        self.db.sql("CREATE TABLE t (k INT, i TEXT, n INT); CREATE TABLE tree AS SELECT 'a' AS child, 'x' AS parent")
        self.add(lines)
        self.db.sql(f"CREATE MINING INDEX b ON t {shape}")
        self.in_transaction = False

    def add(self, lines):
        self.db.connection.executemany("INSERT INTO t VALUES (?, ?, ?)", lines)

    @rule(lines=LINES)
    def add_late_lines(self, lines):
        self.add(lines)
        self.refresh()

    @rule(lines=LINES)
    def add_new_baskets(self, lines):
        self.add([(key and key + self.last, item, number) for key, item, number in lines])
        self.last += 20
        self.refresh()

    @rule(
        key=KEYS,
        change=st.sampled_from(
            ["UPDATE t SET n = n + 1", "UPDATE t SET i = 'e'", "UPDATE t SET k = 1", "DELETE FROM t"]
        ),
    )
    def change(self, key, change):
        self.db.sql(f"{change} WHERE k % 20 IS NOT DISTINCT FROM ?", [key])

    @rule(child=st.sampled_from("bcx"))
    def regroup(self, child):
        self.db.sql("INSERT INTO tree VALUES (?, 'y')", [child])

    @rule()
    def begin_or_roll_back(self):
        self.db.sql("ROLLBACK" if self.in_transaction else "BEGIN")
        self.in_transaction = not self.in_transaction

    @precondition(lambda self: not self.in_transaction)
    @rule()
    def reopen(self):
        self.db.close()
        self.db = dbmine.connect(Path(self.folder.name, "w.duckdb"))

    @rule()
    def refresh(self):
        self.db.sql(f"REFRESH MINING INDEX b; CREATE OR REPLACE TEMP MINING INDEX rebuilt ON t {self.shape}")
        assert contents(self.db, "b") == contents(self.db, "rebuilt")

    def teardown(self):
        if hasattr(self, "db"):
            self.db.close()
            self.folder.cleanup()


TestWarehouse = Warehouse.TestCase
TestWarehouse.settings = settings(max_examples=settings().max_examples // 3, stateful_step_count=8)


def written(db, change):
    return records(db, f"{change}; REFRESH MINING INDEX b")[0]["baskets_written"]


def test_only_what_changed_is_rewritten(db, monkeypatch):
    monkeypatch.setattr(storage, "SEGMENT_BASKETS", 100)
    monkeypatch.setattr(storage, "MAX_SMALL_SEGMENTS", 99)
    db.sql("CREATE TABLE t AS SELECT n // 2 * 2 AS k, n % 7 AS i FROM range(1000) r(n) ORDER BY hash(n)")
    db.sql("CREATE MINING INDEX b ON t BASKET k ITEM i")
    assert written(db, "SELECT 1") == 0
    assert written(db, "INSERT INTO t VALUES (5000, 1), (5000, 2), (5001, 1)") == 2
    assert written(db, "INSERT INTO t VALUES (33, 1)") == 1
    assert written(db, "INSERT INTO t VALUES (5000, 3)") == 2
    assert written(db, "UPDATE t SET i = 9 WHERE k = 400") == 100
    assert written(db, "DELETE FROM t WHERE k = 0") == 99
    question = "MINE ITEMSETS FROM {} WITH (min_count = 1)"
    assert rows(db, question.format("b")) == rows(db, question.format("t BASKET k ITEM i"))


def test_late_lines_for_recent_baskets_rewrite_only_their_segment(db, monkeypatch):
    monkeypatch.setattr(storage, "SEGMENT_BASKETS", 10)
    monkeypatch.setattr(storage, "MAX_SMALL_SEGMENTS", 99)
    db.sql("CREATE TABLE t AS SELECT n // 2 AS k, n % 7 AS i FROM range(600) r(n)")
    db.sql("CREATE MINING INDEX b ON t BASKET k ITEM i")
    assert written(db, "INSERT INTO t VALUES (285, 9), (300, 1), (NULL, 1)") == 11
    assert written(db, "DELETE FROM t WHERE k IN (3, 295)") == 18
    db.sql("CREATE MINING INDEX rebuilt ON t BASKET k ITEM i")
    assert contents(db, "b") == contents(db, "rebuilt")


def test_small_segments_are_merged(db):
    db.sql("CREATE TABLE t AS SELECT 0 AS k, 0 AS i; CREATE MINING INDEX b ON t BASKET k ITEM i")
    for key in range(1, 9):
        written(db, f"INSERT INTO t VALUES ({key}, 0)")
    assert rows(db, "SELECT len(segments) <= 6, baskets FROM b__mining_index") == [(True, 9)]


def test_full_segments_are_not_merged_beside_a_huge_basket(db, monkeypatch):
    monkeypatch.setattr(changes, "FEW_ROWS", 0)
    db.sql("CREATE TABLE t AS SELECT least(n, 30) AS k, n AS i FROM range(200) r(n)")
    db.sql("CREATE MINING INDEX b ON t BASKET k ITEM i")
    assert written(db, "INSERT INTO t VALUES (99, 0)") == 1


def test_a_refused_refresh_keeps_the_old_index(shop):
    shop.sql("INSERT INTO sales VALUES (1, 'F', 1, 'Italy', 3)")
    fails(shop, "REFRESH MINING INDEX baskets", "country varies inside basket 1")
    shop.sql("DELETE FROM sales WHERE country = 'Italy'")
    assert len(shop.sql("MINE ITEMSETS FROM baskets WITH (min_support = 0.3)")) == 16
