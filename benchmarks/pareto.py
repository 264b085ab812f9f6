"""The Pareto front: evolution against the exact answer, against other searches, and against the paper's baseline."""

import statistics
from dataclasses import replace

import numpy as np

import dbmine
from benchmarks import datasets, pareto_peers
from benchmarks.harness import Table, isolated, ms, peak_megabytes, seconds, times, wanted
from dbmine.miners import MINERS
from dbmine.miners.search import pareto
from dbmine.miners.search.baskets import Baskets, holders_from_entries
from dbmine.miners.search.pareto.evolution import Evolution
from dbmine.miners.search.pareto.objectives import OBJECTIVES, hypervolume
from dbmine.miners.search.runner import Runner

# The longest rules for which the exact front is in reach.
LENGTHS = {
    "groceries": 5,
    "retail": 5,
    "T10I4D100K": 5,
    "T40 sample": 4,
    "chess": 5,
    "mushroom": 5,
    "adult baskets": 5,
    "car": 5,
}
WIDE = {
    "adult": "adult.csv.gz",
    "car": "car.csv",
    "titanic": "titanic.csv",
    "abalone": "abalone.csv",
    "bike_hour": "bike_hour.csv",
    "mushroom.csv": "mushroom.csv",
    "energy panel": "energy_panel_1990_2015.csv",
}
SEEDS = range(5)


def indexed(name):
    db = dbmine.connect()
    if name in WIDE:
        db.sql(f"CREATE TABLE wide AS FROM '{datasets.path(WIDE[name])}'")
        db.sql("CREATE MINING INDEX baskets ON wide COLUMNS (*)")
    else:
        datasets.load(db, name)
        db.sql("CREATE MINING INDEX baskets ON lines BASKET basket ITEM item")
    return db


def front(db, options=""):
    taken = seconds(lambda: db.sql(f"CREATE OR REPLACE TABLE front AS MINE PARETO RULES FROM baskets WITH ({options})"))
    return taken, set(db.sql(f"SELECT {', '.join(OBJECTIVES)} FROM front").fetchall())


def _auto(name):
    db = indexed(name)
    front(db, "max_length = 2")
    front(db, "method = 'evolve', generations = 1")
    taken, _ = front(db)
    return (
        *db.sql("SELECT count(*), bool_and(exact)::VARCHAR FROM front").fetchall()[0],
        ms(taken),
        f"{peak_megabytes():.0f}",
    )


def searches(db, length):
    """A maker of searches over the index's baskets, so that parts of the search can be swapped."""
    db.sql("CREATE TABLE single AS SELECT [item] AS antecedent, [item] AS consequent, * FROM index_items('baskets')")
    entries = db.sql(
        "SELECT rule_number - 1, dense_rank() OVER (ORDER BY basket) - 1 FROM rule_baskets('baskets', 'single')"
    )
    items, positions = entries.fetchnumpy().values()
    baskets = Baskets.of(
        positions.max() + 1, holders_from_entries(items, positions, items.max() + 1, positions.max() + 1)
    )
    columns = [column or str(row) for row, (column,) in enumerate(db.sql('SELECT "column" FROM single').fetchall())]
    baskets = replace(baskets, columns=np.unique(columns, return_inverse=True)[1].astype(np.int32))

    def make(kind=Evolution, seed=0, **more):
        options = MINERS["pareto"].resolve({"max_length": length, "seed": seed, **more})
        return kind(pareto.prepare(baskets, options, Runner()), options, Runner())

    return make


def quality(name):
    db, length = indexed(name), LENGTHS[name]
    front(db, "method = 'evolve', generations = 1")
    _, exact = front(db, f"method = 'exact', max_length = {length}")
    runs = [front(db, f"method = 'evolve', max_length = {length}, seed = {seed}") for seed in SEEDS]
    whole, taken = hypervolume(list(exact)), statistics.median(run[0] for run in runs)
    shares = [hypervolume(list(points)) / whole for _, points in runs]
    found = statistics.median(len(points & exact) / len(exact) for _, points in runs)
    make, peers = searches(db, length), []
    for peer in (pareto_peers.nsga2, pareto_peers.niaarm):
        peer(judge := make(), 10 * taken)
        peers.append(f"{hypervolume(judge.archive.points) / whole:.3f}")
    ours = (
        name,
        length,
        len(exact),
        ms(taken),
        f"{statistics.median(shares):.4f}",
        f"{min(shares):.4f}",
        f"{found:.0%}",
        *peers,
    )

    def share(search):
        search.run()
        return hypervolume(search.archive.points) / whole

    # A short search, because a long one reaches the front with any directions, and scans would take minutes.
    short = {"generations": 3, "population": 100}
    uniform = statistics.mean(share(make(seed=seed, **short)) for seed in SEEDS)
    unplanned = statistics.mean(share(pareto_peers.random_directions(make(seed=seed, **short))) for seed in SEEDS)
    make(pareto_peers.ScanningEvolution, generations=1, population=2).count(np.empty((0, length), np.int32))
    scanning = pareto_peers.random_directions(make(pareto_peers.ScanningEvolution, **short))
    by_scans, by_index = seconds(scanning.run), seconds(make(**short).run)
    work = scanning.scans, scanning.comparisons, ms(by_scans), ms(by_index), times(by_scans, by_index)
    return ours, (name, *work, f"{uniform:.4f}", f"{unplanned:.4f}")


def main():
    columns = "max_length", "exact points", "evolve, ms", "median", "worst", "points found", "NSGA-II", "NiaARM"
    table, baselines = Table("Evolution: share of the exact hypervolume", "data", *columns), []
    for name in filter(wanted, LENGTHS):
        ours, baseline = quality(name)
        table.row(*ours)
        baselines.append(baseline)
    columns = "scans", "comparisons", "scanning, ms", "index, ms", "gain", "uniform design", "random directions"
    table = Table("The paper's experiment", "data", *columns)
    for baseline in baselines:
        table.row(*baseline)
    table = Table("MINE PARETO RULES with no options", "data", "rules", "exact", "ms", "peak MB")
    for name in filter(wanted, [*datasets.FILES, "online retail", *WIDE]):
        table.row(name, *isolated(_auto, name, timeout=300))
