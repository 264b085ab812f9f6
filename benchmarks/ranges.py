"""Searched ranges: how well ten findings predict, against pysubgroup; and the front, against NiaARM."""

import contextlib
import time

import numpy as np
import pandas as pd

import dbmine
from benchmarks import datasets
from benchmarks.harness import Table, median_seconds, ms, seconds, times, wanted
from benchmarks.pareto_peers import OutOfTime
from dbmine.miners.intervals import interval_of
from dbmine.miners.search.pareto.objectives import OBJECTIVES, hypervolume

TARGETS = {
    "adult": ("adult.csv.gz", "* EXCLUDE (income), income LIKE '>%' AS target"),
    "bike_hour": ("bike_hour.csv", "* EXCLUDE (cnt, casual, registered, instant, dteday), cnt >= 281 AS target"),
}


def holds(frame, item):
    column, value = item.split("=", 1)
    if frame[column].dtype.kind not in "if":
        return frame[column] == value
    _, (low, is_open_below), (high, is_open_above) = interval_of(item)
    values = frame[column]
    return (values > low if is_open_below else values >= low) & (values < high if is_open_above else values <= high)


def auc(rules, train, test):
    """Each rule is a function from a frame to its rows' flags, and a feature of a logistic model."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score

    known, unseen = (np.column_stack([rule(frame) for rule in rules]) for frame in (train, test))
    return roc_auc_score(test["target"], LogisticRegression().fit(known, train["target"]).decision_function(unseen))


def prediction(name):
    import pysubgroup as ps

    db, (file, columns) = dbmine.connect(), TARGETS[name]
    frame = db.sql(f"SELECT {columns} FROM '{datasets.path(file)}'").df().sample(frac=1, random_state=0)
    train, test = frame[::2].reset_index(drop=True), frame[1::2]
    db.register("frame", train)
    db.sql("CREATE TABLE train AS FROM frame")
    question = "MINE FINDINGS FROM train COLUMNS (*) WITH (top_k = 10, consequent = ['target=true'], max_length = 4)"
    ours = [
        lambda rows, items=rule["antecedent"]: np.all([holds(rows, item) for item in items], axis=0)
        for rule in db.sql(question).to_dicts()
    ]

    def beam():
        selectors = ps.create_selectors(train, nbins=16, intervals_only=False, ignore=["target"])
        task = ps.SubgroupDiscoveryTask(train, ps.BinaryTarget("target", True), selectors, ps.WRAccQF(), 10, 3)
        return [subgroup.covers for _, subgroup, _ in ps.BeamSearch().execute(task).results]

    taken, theirs = median_seconds(lambda: db.sql(question).fetchall()), median_seconds(beam, runs=2)
    scores = (f"{auc(rules, train, test):.3f}" for rules in (ours, beam()))
    return name, *scores, ms(taken), ms(theirs), times(theirs, taken)


def niaarm_points(frame, limit):
    """The objectives of NiaARM's rules of up to five conditions. They are spared the guard."""
    from niaarm import Dataset, NiaARM
    from niapy.algorithms.basic import DifferentialEvolution
    from niapy.task import OptimizationType, Task

    data, deadline = Dataset(frame), time.perf_counter() + limit

    class Timed(NiaARM):
        def _evaluate(self, solution):
            if time.perf_counter() > deadline:
                raise OutOfTime
            return np.nan_to_num(super()._evaluate(solution))

    measures = ("confidence", "coverage", "comprehensibility", "interestingness")
    problem = Timed(data.dimension, data.features, data.transactions, measures)
    with contextlib.suppress(OutOfTime), np.errstate(all="ignore"):
        task = Task(problem, max_iters=10**9, optimization_type=OptimizationType.MAXIMIZATION)
        DifferentialEvolution(population_size=50, seed=0).run(task)
    return [
        (rule.confidence, rule.coverage, rule.comprehensibility, (rule.confidence + 1 - rule.support) / 2)
        for rule in problem.rules
        if len(rule.antecedent) + len(rule.consequent) <= 5
    ]


def fronts(name):
    db = dbmine.connect()
    frame = pd.read_csv(datasets.path(f"{name}.csv")).drop(columns=["instant", "dteday"], errors="ignore")
    db.register("frame", frame)
    volumes, taken = [], []
    for significance in ("0.05", "NULL"):
        question = f"""CREATE OR REPLACE TABLE front AS
            MINE PARETO RULES FROM frame COLUMNS (*) WITH (significance = {significance})"""
        db.sql(question)
        taken.append(seconds(lambda question=question: db.sql(question)))
        volumes.append(hypervolume(db.sql(f"SELECT {', '.join(OBJECTIVES)} FROM front").fetchall()))
    volumes.append(hypervolume(points) if (points := niaarm_points(frame, 10 * max(taken))) else 0)
    return name, *map(ms, taken), *(f"{volume:.3f}" for volume in volumes)


def main():
    table = Table("Ten rules as features", "data", "held-out AUC", "pysubgroup's", "ms", "pysubgroup's", "gain")
    for name in filter(wanted, TARGETS):
        table.row(*prediction(name))
    table = Table("Hypervolume with ranges", "data", "guarded, ms", "unguarded, ms", "guarded", "unguarded", "NiaARM")
    for name in filter(wanted, ("abalone", "bike_hour")):
        table.row(*fronts(name))
