"""Building, mining and refreshing at scale, in a database file under a memory limit."""

import os
import signal
import tempfile
import threading
import time
from pathlib import Path

import duckdb
import psutil

import dbmine
from benchmarks import datasets
from benchmarks.harness import MEGABYTE, Table, isolated, peak_megabytes, seconds, times, wanted
from benchmarks.peers import PyfimEclat, PyfimFpgrowth, Question

MILLIONS = (1, 10, 30, 100)
SUPPORT, CONFIDENCE = 0.00005, 0.05
INDEX = "CREATE OR REPLACE MINING INDEX baskets ON {} BASKET basket ITEM item"
OPTIONS = f"min_support = {SUPPORT}, min_confidence = {CONFIDENCE}"
MINE = f"CREATE OR REPLACE TABLE result AS MINE RULES FROM baskets WITH ({OPTIONS})"
AS_TEXT = "SELECT printf('ORD-%010d', basket) AS basket, printf('SKU-%06d', item) AS item FROM"


def _generate(path, millions):
    with duckdb.connect(path) as connection:
        connection.execute("CREATE TEMP TABLE drawn (basket BIGINT, item BIGINT)")
        for part in range(0, millions, 10):
            connection.from_arrow(datasets.orders(min(10, millions) * 10**6, part, part * 10**5)).insert_into("drawn")
        connection.execute(f"CREATE TABLE lines AS {AS_TEXT} drawn ORDER BY hash(rowid)")


def _ours(path, millions):
    db = dbmine.connect(path, config={"memory_limit": "2GB"})
    db.sql("SET enable_progress_bar = false")
    db.sql(
        f"{INDEX.format('(FROM lines LIMIT 200000)')}; {MINE.replace(str(SUPPORT), '0.001')}; DROP MINING INDEX baskets"
    )
    figures = {"build": seconds(lambda: db.sql(INDEX.format("lines"))), "mine": seconds(lambda: db.sql(MINE))}
    figures |= {"memory": peak_megabytes(), "rules": len(db.sql("FROM result"))}
    figures["baskets"] = db.sql("SELECT baskets FROM baskets__mining_index").fetchall()[0][0]
    db.register("night", datasets.orders(millions * 10**4, 999, millions * 10**5))
    db.sql(f"INSERT INTO lines {AS_TEXT} night; CHECKPOINT")
    figures["scan"] = seconds(lambda: db.sql("FROM baskets__mining_check").fetchall())
    figures["refresh"] = seconds(lambda: db.sql("REFRESH MINING INDEX baskets"))
    db.sql(f"INSERT INTO lines {AS_TEXT} (SELECT {millions * 10**5} AS basket, 7 AS item)")
    figures["late"] = seconds(lambda: db.sql("REFRESH MINING INDEX baskets"))
    db.sql(f"DELETE FROM lines WHERE basket >= printf('ORD-%010d', {millions * 10**5})")
    return figures


def _pyfim(kind, path, baskets):
    peer = kind(Question(-int(-SUPPORT * baskets // 1), CONFIDENCE))
    peer.connection.execute(f"ATTACH '{path}' AS file (READ_ONLY); CREATE VIEW lines AS FROM file.lines")
    return seconds(lambda: (peer.prepare(), peer.ask())), peak_megabytes()


def scale():
    columns = "build, s", "mine, s", "rules", "peak MB", "PyFIM's first question, s", "its MB", "gain"
    table, refreshes = Table("Order lines, under memory_limit = '2GB'", "lines", *columns), {}
    for millions in MILLIONS:
        if not wanted(f"{millions}M"):
            continue
        with tempfile.TemporaryDirectory() as folder:
            path = str(Path(folder, "warehouse.duckdb"))
            _generate(path, millions)
            ours = refreshes[millions] = isolated(_ours, path, millions, timeout=900)
            peers = [isolated(_pyfim, kind, path, ours["baskets"], timeout=120) for kind in (PyfimFpgrowth, PyfimEclat)]
        taken, memory = min((peer for peer in peers if not isinstance(peer, str)), default=(peers[0], None))
        theirs = (f"{taken:.1f}", f"{memory:.0f}") if memory else (taken, "-")
        timings = f"{ours['build']:.2f}", f"{ours['mine']:.2f}"
        table.row(
            f"{millions}M",
            *timings,
            ours["rules"],
            f"{ours['memory']:.0f}",
            *theirs,
            times(taken, ours["build"] + ours["mine"]),
        )
    table = Table("Refresh", "lines", "one scan, s", "1% more orders, s", "in scans", "of a build", "a late line, s")
    for millions, ours in refreshes.items():
        scan, refresh = ours["scan"], ours["refresh"]
        table.row(
            f"{millions}M",
            f"{scan:.2f}",
            f"{refresh:.2f}",
            times(refresh, scan),
            f"{refresh / ours['build']:.0%}",
            f"{ours['late']:.2f}",
        )


def _long_session():
    db = dbmine.connect()
    datasets.load(db, "groceries")
    db.sql(INDEX.format("lines"))
    resident = []
    for query in ("MINE RULES FROM baskets WITH (min_count = 10)", "FROM mine_rules('baskets', min_count := 10)") * 550:
        db.sql(query).df()
        resident.append(psutil.Process().memory_info().rss // MEGABYTE)
    datasets.load(db, "chess")
    db.sql("REFRESH MINING INDEX baskets; MINE ITEMSETS FROM baskets WITH (min_count = 3000, kind = 'maximal')")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
    start = time.perf_counter()
    try:
        db.sql("MINE ITEMSETS FROM baskets WITH (min_count = 30, kind = 'maximal', max_results = 1e8)")
    except KeyboardInterrupt:
        return resident[99], resident[-1], f"{1000 * (time.perf_counter() - start - 1):.0f}"


def main():
    scale()
    if wanted("session"):
        table = Table("A long session", "MB after 100 queries", "MB after 1,100", "Ctrl-C takes, ms")
        table.row(*isolated(_long_session, timeout=300))
