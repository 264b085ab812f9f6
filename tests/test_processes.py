"""Threads, cursors, signals and crashes."""

import gc
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from textwrap import dedent

import duckdb
import pyarrow as pa
import pytest
from helpers import count, fails, one, records, rows

import dbmine
from dbmine.miners.search.runner import Runner

MINE = "MINE RULES FROM baskets WITH (min_count = 2)"
CALL = "FROM mine_rules('baskets', min_count := 2)"
posix = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals")


def python(script, *arguments):
    return subprocess.Popen(
        [sys.executable, "-c", dedent(script), *map(str, arguments)], stdout=subprocess.PIPE, text=True
    )


def test_connecting_loads_no_kernel():
    script = "import sys, dbmine; dbmine.connect().sql('SELECT 1').fetchall(); print('numba' in sys.modules)"
    assert python(script).communicate()[0] == "False\n"


def test_threads_mine_side_by_side(shop):
    def work(number):
        with shop.cursor() as own:
            own.sql("CREATE TEMP MINING INDEX own ON sales BASKET order_id ITEM product")
            fails(own, f"MINE RULES FROM own WITH (top_k = 1, consequent = 'thread {number}')", f"thread {number}")
            return [rows(own, query) for query in (MINE, CALL, MINE.replace("baskets", "own"))]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(18))) == [[rows(shop, MINE)] * 3] * 18


def test_persistent_macros_reach_every_cursor(shop):
    dbmine.register(shop.connection, persistent=True)
    assert len(shop.connection.cursor().sql(CALL)) == count(shop, MINE)


def test_closing_the_registering_connection_harms_no_other(tmp_path):
    first, second = duckdb.connect(tmp_path / "d.duckdb"), duckdb.connect(tmp_path / "d.duckdb")
    dbmine.register(first)
    dbmine.register(second)
    first.close()
    del first
    gc.collect()
    second.execute("CREATE TABLE t AS SELECT [1, 2] AS items")
    assert len(second.sql("FROM mine_rules('t', items := 'items', min_count := 1)")) == 2


def test_connecting_inside_a_transaction_survives_its_rollback():
    connection = duckdb.connect()
    connection.begin()
    db = dbmine.connect(connection)
    question = "MINE RULES FROM (SELECT [1, 2] AS items) ITEMS items WITH (min_count = 1)"
    assert count(db, question) == 2
    connection.rollback()
    assert count(db, question) == 2


def test_two_refreshes_at_once_lose_nothing(shop):
    def load(number):
        with shop.cursor() as own:
            own.sql(f"INSERT INTO sales VALUES ({100 + number}, 'A', 1, 'Spain', 1); REFRESH MINING INDEX baskets")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(load, range(12)))
    assert one(shop, "SELECT count FROM index_items('baskets') WHERE item = 'A'") == 5 + 12


def test_the_second_of_two_open_transactions_is_told_to_retry(shop):
    other = shop.cursor()
    for number, db in enumerate((shop, other)):
        db.sql(f"BEGIN; INSERT INTO sales VALUES ({100 + number}, 'A', 1, 'Spain', 1)")
    shop.sql("REFRESH MINING INDEX baskets")
    fails(other, "REFRESH MINING INDEX baskets", "Another transaction")
    other.sql("ROLLBACK")
    shop.sql("COMMIT")
    assert records(other, MINE)[0]["baskets"] == 11


def test_queries_leave_nothing_behind(shop):
    def held():
        for query in (MINE, CALL, f"FROM ({MINE}) LIMIT 1", MINE.replace("WITH", "PER country WITH")) * 10:
            shop.sql(query).fetchall()
        gc.collect()
        return len(gc.get_objects()), pa.total_allocated_bytes(), count(shop, "FROM duckdb_views() WHERE NOT internal")

    held()
    (objects, *before), (later_objects, *after) = held(), held()
    assert later_objects - objects < 40
    assert after == before


@posix
@pytest.mark.parametrize(
    ("run", "raised"), [("db.sql", "KeyboardInterrupt"), ("db.connection.execute", "(RuntimeError, duckdb.Error)")]
)
def test_ctrl_c_stops_a_search_that_would_never_end(run, raised):
    """Which error a plain connection raises depends on the thread that DuckDB gave the UDF to."""
    child = python(f"""
        import dbmine, duckdb, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        db = dbmine.connect()
        db.sql("SET enable_progress_bar = false")
        db.sql("CREATE TABLE t AS SELECT [i FOR i IN range(90) IF hash(i, n) % 10 > 0] AS items FROM range(3000) r(n)")
        call = "FROM mine_itemsets('t', items := 'items', kind := 'maximal', min_support := {{}}, exclude := range(90))"
        singles = "FROM mine_itemsets('t', items := 'items', min_count := 1, max_length := 1)"
        db.sql(call.format(0.9))
        try:
            print("mining", flush=True)
            {run}(call.format(0.05))
        except {raised}:
            print("stopped", len(db.sql(singles)))
    """)
    try:
        assert child.stdout.readline() == "mining\n"
        time.sleep(1)
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=60)[0] == "stopped 90\n"
    finally:
        child.kill()


@posix
def test_a_killed_writer_leaves_a_whole_index(tmp_path):
    """DBMINE_KILLS sets the number of moments tried."""
    original, path = tmp_path / "original.duckdb", tmp_path / "victim.duckdb"
    question, source = (
        "MINE ITEMSETS FROM b WITH (min_count = 40, snapshot = true)",
        "SELECT count(*), sum(hash(k, i)) FROM t",
    )
    build = "CREATE OR REPLACE MINING INDEX b ON t BASKET k ITEM i"
    with dbmine.connect(original) as db:
        db.sql(f"CREATE TABLE t AS SELECT n // 8 AS k, hash(n) % 200 AS i FROM range(200000) r(n); {build}")
        db.sql("INSERT INTO t SELECT k + 100000, i FROM t WHERE k < 5000")
        old, lines = rows(db, question), rows(db, source)
        new = rows(db, "MINE ITEMSETS FROM t BASKET k ITEM i WITH (min_count = 40)")
    # The child rehearses on a copy, to load its kernels and to learn how long the work takes.
    script = """
        import dbmine, os, shutil, sys, threading, time
        original, path, statement, moment = sys.argv[1:]
        for attempt in range(3):
            db = dbmine.connect(shutil.copy(original, path))
            if attempt == 2:
                threading.Timer(float(moment) * seconds, os.kill, [os.getpid(), 9]).start()
            start = time.perf_counter()
            db.sql(statement)
            db.close()
            seconds = time.perf_counter() - start
    """
    moments = random.Random(0)
    for trial in range(int(os.environ.get("DBMINE_KILLS", 10))):
        statement = (build, "REFRESH MINING INDEX b")[trial % 2]
        assert python(script, original, path, statement, moments.random()).wait() == -signal.SIGKILL
        with dbmine.connect(path) as db:
            assert rows(db, source) == lines
            assert rows(db, question) in (old, new)
            db.sql("REFRESH MINING INDEX b")
            assert rows(db, question) == new
        shutil.rmtree(f"{path}.tmp", ignore_errors=True)


@posix
def test_kernels_are_cached_privately_where_nothing_else_is_writable(tmp_path):
    script = """
        import os, sys
        from numba.core import caching
        usable = caching._CacheLocator.ensure_cache_path

        def only_temporary(locator):
            if not locator.get_cache_path().startswith(sys.argv[1]):
                raise PermissionError
            usable(locator)

        os.environ["TMPDIR"], caching._CacheLocator.ensure_cache_path = sys.argv[1], only_temporary
        import numpy as np
        from dbmine.miners.search.lists import Lists
        print(Lists.group(np.array([1, 0]), np.array([7, 8]), 2).values)
    """
    assert python(script, tmp_path).communicate()[0] == "[8 7]\n"
    (folder,) = tmp_path.iterdir()
    assert (folder.stat().st_mode & 0o777, len(list(folder.rglob("*.nbc")))) == (0o700, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="relies on Linux's RLIMIT_DATA")
def test_many_threads_reserve_little():
    script = """
        import resource, dbmine
        resource.setrlimit(resource.RLIMIT_DATA, (8 << 30, 8 << 30))
        db = dbmine.connect(config={"threads": 32})
        db.sql("CREATE TABLE t AS SELECT n // 10 AS k, hash(n) % 5000 AS i FROM range(100000) r(n)")
        print(len(db.sql("MINE RULES FROM t BASKET k ITEM i WITH (min_count = 2)")) > 0)
    """
    assert python(script).communicate()[0] == "True\n"


def test_the_kernels_compiled_on_another_core_are_those_that_findings_need():
    script = """
import dbmine
from dbmine.kernels import extensions, listed, strata
from dbmine.cli.shop import load_shop
from dbmine.miners.search.precompile import run_last_steps
kernels = extensions.propose_longer, listed.count_rules, listed.find_failures, strata.expect_counts
run_last_steps()
load_shop(db := dbmine.connect())
db.sql("MINE FINDINGS FROM sales BASKET order_id ITEM product")
print([len(kernel.signatures) for kernel in kernels])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[1, 1, 1, 1]"


def test_groups_run_only_a_little_ahead_and_stop_with_their_reader():
    started, stopped = [], threading.Event()

    def work(part, branch):
        started.append(part)
        try:
            while part:
                branch.check_interrupt()
                time.sleep(0.001)
        finally:
            if part:
                stopped.set()

    results = Runner(2).side_by_side(work, range(100))
    next(results)
    while len(started) < 2:
        time.sleep(0.001)
    results.close()
    assert stopped.wait(60)
    assert len(started) <= 4
