"""Timing, isolation and tables."""

import contextlib
import gc
import multiprocessing
import os
import signal
import statistics
import time
import traceback
import warnings

import psutil

MEGABYTE = 2**20
MEMORY_CAP = 12_000 * MEGABYTE


def wanted(case):
    return os.environ.get("DBMINE_BENCH_ONLY", "") in case


def skipped(peer):
    return any(name and peer.startswith(name) for name in os.environ.get("DBMINE_BENCH_SKIP", "").split(","))


def seconds(work):
    """One timed call. The collector is off, as it would otherwise charge peers for each tuple that they make."""
    gc.collect()
    gc.disable()
    try:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start
    finally:
        gc.enable()


def median_seconds(work, before=lambda: None, runs=5, patience=4.0):
    """The median of `runs` calls, after one to warm up. Slow work gets fewer calls."""
    times = []
    while len(times) <= runs and (sum(times) < patience or len(times) < 2):
        before()
        times.append(seconds(work))
    return statistics.median(times[1:])


def peak_megabytes():
    """This process's peak resident memory (Linux)."""
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


def _child(pipe, work, arguments):
    warnings.simplefilter("ignore")
    try:
        pipe.send(work(*arguments))
    except Exception as error:
        if "DBMINE_BENCH_DEBUG" in os.environ:
            traceback.print_exc()
        pipe.send(f"failed: {type(error).__name__}")


def isolated(work, *arguments, timeout=60):
    """Call `work` in a new process. If it does not finish, the result is a string that says why."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_child, args=(theirs, work, arguments))
    process.start()
    watched, deadline = psutil.Process(process.pid), time.monotonic() + timeout
    try:
        while not ours.poll(0.2):
            if not process.is_alive():
                return "too slow" if process.exitcode == -signal.SIGALRM else "crashed"
            if time.monotonic() > deadline:
                return "too slow"
            with contextlib.suppress(psutil.Error):  # It may have just ended.
                if watched.memory_info().rss > MEMORY_CAP:
                    return "out of memory"
        return ours.recv()
    finally:
        process.kill()
        process.join()


def ms(value):
    return value if isinstance(value, str) else f"{value * 1000:,.0f}"


def times(slower, faster):
    return "-" if isinstance(slower, str) or isinstance(faster, str) else f"{slower / faster:.1f}x"


class Table:
    """Prints rows as they come."""

    def __init__(self, title, *columns):
        print(f"\n### {title}\n")
        self.row(*columns)
        self.row(*["---"] * len(columns))

    def row(self, *cells):
        shown = (f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells)
        print("| " + " | ".join(shown) + " |", flush=True)


def storing(db, query, **limits):
    """The median time to store a query's result as the table `result`, and its number of rows."""
    taken = median_seconds(
        lambda: db.sql(f"CREATE TABLE result AS {query}"), lambda: db.sql("DROP TABLE IF EXISTS result"), **limits
    )
    return taken, len(db.sql("FROM result"))
