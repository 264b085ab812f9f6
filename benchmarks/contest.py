"""One question, put to dbmine and to each peer in a process of its own."""

import signal
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import dbmine
from benchmarks import datasets
from benchmarks.harness import isolated, median_seconds, peak_megabytes, seconds, skipped
from benchmarks.peers import PEERS, Dbmine
from dbmine.index.freshness import SETTLING_SECONDS

PEER_SECONDS = 5  # For a peer's first answer.


def checksum(connection):
    lists = ["items"] if "items" in connection.table("result").columns else ["antecedent", "consequent"]
    sorted_lists = ", ".join(f"list_sort({name}::VARCHAR[])" for name in lists)
    return connection.execute(f"SELECT count(*), sum(hash({sorted_lists}, count)) FROM result").fetchall()[0]


def _compete(kind, question, file, patience=0):
    contender = kind(question)
    contender.connection.execute("CREATE TABLE lines AS FROM read_parquet(?)", [file])

    signal.alarm(patience)  # It ends the process, even inside a peer's native code.
    contender.prepare()
    contender.ask()
    signal.alarm(0)
    figures = {"memory": peak_megabytes(), "answer": checksum(contender.connection)}
    figures["repeat"] = median_seconds(contender.ask, contender.reset, patience=1.5)
    unloaded = median_seconds(contender.ask, contender.forget, patience=1.5) if kind is Dbmine else figures["repeat"]
    figures["first"] = unloaded + median_seconds(contender.prepare, patience=0.5)
    figures["bare"] = (
        median_seconds(contender.mine, patience=0.5) if figures["repeat"] < 0.7 else seconds(contender.mine)
    )
    if kind is Dbmine:
        figures["source"] = median_seconds(contender.ask_source, contender.reset)
        figures["function"] = median_seconds(contender.ask_function, contender.reset)
        connection = contender.connection
        ready = connection.table("result").to_arrow_table()
        connection.register("ready", ready)
        figures["floor"] = median_seconds(
            lambda: connection.execute("CREATE TABLE result AS FROM ready"), contender.reset
        )
    return figures


def _in_file(question, file):
    """The lines and the index are in a database file. The result is a temporary table, which leaves the file alone."""
    ours, path = Dbmine(question), Path(file).with_suffix(".duckdb")

    def reopen():
        ours.db.close()
        ours.db = dbmine.connect(path)
        ours.db.sql("FROM lines").to_arrow_table()  # As if it had just been loaded.

    def ask():
        ours.db.sql(f"CREATE TEMP TABLE result AS {ours.statement()}")

    with dbmine.connect(path) as db:
        db.sql("CREATE TABLE lines AS FROM read_parquet(?)", [file])
    first = median_seconds(lambda: (ours.prepare(), ask()), reopen, patience=1.5)
    time.sleep(SETTLING_SECONDS)
    repeat = median_seconds(ask, lambda: ours.db.sql("DROP TABLE result"), patience=1.5)
    return {"file first": first, "file repeat": repeat}


def compete(data, text, question, peers=PEERS, patience=PEER_SECONDS):
    """dbmine's figures, and each peer's or the reason that it has none."""
    with tempfile.TemporaryDirectory() as folder, dbmine.connect() as db:
        file = str(Path(folder, "lines.parquet"))
        datasets.load(db, data, text)
        db.sql("SELECT basket, item FROM lines").to_parquet(file)
        # Fill the kernel cache here, so that compiling is not in the timed process's peak memory.
        warming = Dbmine(replace(question, max_length=2))
        warming.connection.execute("CREATE TABLE lines AS FROM read_parquet(?)", [file])
        warming.prepare()
        warming.ask()
        warming.connection.close()
        ours = isolated(_compete, Dbmine, question, file, timeout=600)
        if isinstance(ours, str):
            raise RuntimeError(f"dbmine on {data}: {ours}")
        ours |= isolated(_in_file, question, file, timeout=600)
        entered = {name: kind for name, kind in peers.items() if kind.answers(question) and not skipped(name)}
        return ours, {
            name: isolated(_compete, kind, question, file, patience, timeout=8 * patience)
            for name, kind in entered.items()
        }


def best(theirs, figure):
    """The lowest of the peers' figures, and whose it is."""
    finished = [(figures[figure], name) for name, figures in theirs.items() if isinstance(figures, dict)]
    return min(finished, default=("none finished", "-"))


def disagreements(ours, theirs):
    return [
        f"{name} gave {figures['answer'][0]:,} rows"
        for name, figures in theirs.items()
        if isinstance(figures, dict) and figures["answer"] != ours["answer"]
    ]
