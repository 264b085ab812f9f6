"""`dbmine mine` as a whole process: beside an mlxtend script, on a fresh install, and on large files."""

import os
import subprocess
import sys
import tempfile
import time

import dbmine
from benchmarks import datasets
from benchmarks.harness import Table, isolated, median_seconds, ms, times, wanted

SCRIPT = """
import csv, sys
import pandas as pd
from mlxtend.frequent_patterns import association_rules, fpgrowth
from mlxtend.preprocessing import TransactionEncoder
baskets, encoder = list(csv.reader(open(sys.argv[1]))), TransactionEncoder()
frame = pd.DataFrame(encoder.fit_transform(baskets), columns=encoder.columns_)
rules = association_rules(fpgrowth(frame, float(sys.argv[2]), use_colnames=True), len(frame), min_threshold=0.5)
rules[rules.consequents.map(len) == 1].to_csv(sys.stdout)
"""


def process_seconds(*arguments, **limits):
    command = [sys.executable, *map(str, arguments)]
    return median_seconds(lambda: subprocess.run(command, check=True, capture_output=True), **limits)


def groceries():
    file = datasets.path("groceries.csv")
    table = Table("The command line on Groceries", "min_support", "dbmine, ms", "mlxtend, ms", "gain")
    for support in (0.01, 0.001, 0.0005):
        ours = process_seconds(
            "-m", "dbmine", "mine", file, "--min-support", support, "--min-confidence", 0.5, patience=10
        )
        theirs = process_seconds("-c", SCRIPT, file, support, patience=10)
        table.row(support, ms(ours), ms(theirs), times(theirs, ours))
    table.row("--help", ms(process_seconds("-m", "dbmine", "--help")), "-", "-")
    with tempfile.TemporaryDirectory() as empty:
        cold, _ = run_once("mine", file, NUMBA_CACHE_DIR=empty)
    table.row("findings, compiling first", ms(cold), "-", "-")


def run_once(*arguments, **environment):
    """The seconds and peak megabytes of one dbmine command."""
    start, command = time.perf_counter(), [sys.executable, "-m", "dbmine", *map(str, arguments)]
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(command, env=os.environ | environment, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss // 1024


def write_orders(path, columns):
    with dbmine.connect() as db:
        db.register("generated", datasets.orders(40_000_000))
        db.sql(f"SELECT {columns} FROM generated").to_csv(path)


def large_files():
    table = Table("40 million lines of CSV", "cells", "file, MB", "mine, s", "peak MB", "build alone, s", "ratio")
    files = {
        "numbers": "basket AS order_id, item AS product",
        "text": "'order ' || basket AS order_id, 'product number ' || item AS product, 2 AS qty, 2.5 AS price",
    }
    for cells, columns in files.items():
        with tempfile.TemporaryDirectory() as folder:
            # A child's peak memory starts from its parent's, so this process stays small.
            isolated(write_orders, path := f"{folder}/orders.csv", columns, timeout=600)
            index = f"CREATE MINING INDEX b ON read_csv('{path}') BASKET order_id ITEM product"
            (ours, peak), (build, _) = run_once("mine", path, "--min-support", 0.001), run_once("sql", "-c", index)
            table.row(cells, os.path.getsize(path) >> 20, f"{ours:.1f}", peak, f"{build:.1f}", times(ours, build))


def main():
    if wanted("groceries"):
        groceries()
    if wanted("large files"):
        large_files()
