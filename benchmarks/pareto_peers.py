"""Other searches for the same front, all scored by dbmine's own counts, objectives and limits."""

import contextlib
import time

import numba
import numpy as np

from dbmine.kernels.listed import ABSENT
from dbmine.miners.search.pareto.evolution import Evolution

NIAARM_ITEMS = 200  # It needs a dense frame, so it gets the most frequent items.


class OutOfTime(Exception):
    pass


def random_directions(search):
    weights = np.random.default_rng(search.options.seed).random(search.directions.shape)
    search.directions = weights / weights.sum(axis=1, keepdims=True)
    return search


@numba.njit(cache=True)
def _scan_rows(starts, items, chromosomes, floors, counts):
    """One pass over the baskets for each rule. Return the number of item comparisons."""
    comparisons = 0
    for rule, genes in enumerate(chromosomes):
        length = (genes != ABSENT).sum()
        for basket in range(len(starts) - 1):
            entry, end, has_left, has_right = starts[basket], starts[basket + 1], True, True
            for gene in genes[:length]:
                while entry < end and items[entry] < gene >> 1:
                    entry += 1
                    comparisons += 1
                comparisons += 1
                if entry == end or items[entry] != gene >> 1:
                    has_left, has_right = has_left and gene & 1 == 1, has_right and gene & 1 == 0
                    if not (has_left or has_right):
                        break
            counts[rule, 0] += has_left and has_right
            counts[rule, 1] += has_left
            counts[rule, 2] += has_right
        if counts[rule, 0] < floors[length]:
            counts[rule, 1:] = 0
    return comparisons


class ScanningEvolution(Evolution):
    """The paper's baseline, ARMMEA: the same search, counting by scans of the baskets."""

    scans = comparisons = 0

    def count(self, chromosomes):
        counts, breeder = np.zeros((len(chromosomes), 3), np.int64), self.breeder
        self.comparisons += _scan_rows(
            breeder.row_starts, breeder.row_items, chromosomes, breeder.limits.floors, counts
        )
        self.scans += len(chromosomes)
        return counts


def score(judge, rules):
    """Offer (antecedent, consequent) pairs of ranks to the judge's archive, and return each one's point or zeros."""
    chromosomes, columns = np.full((len(rules), judge.width), ABSENT, np.int32), judge.breeder.tidsets.columns
    for chromosome, (left, right) in zip(chromosomes, rules, strict=True):
        genes = sorted([2 * item for item in left] + [2 * item + 1 for item in right])
        if left and right and len({columns[gene >> 1] for gene in genes}) == len(genes) <= judge.width:
            chromosome[: len(genes)] = genes
    judge.evaluated.clear()
    scored = judge.evaluate(chromosomes[chromosomes[:, 0] != ABSENT])
    points = dict(zip(scored.keys, scored.points, strict=True))
    return np.array([points.get(chromosome.tobytes(), np.zeros(4)) for chromosome in chromosomes])


def nsga2(judge, seconds):
    """pymoo's NSGA-II over slots of (item, side), counting on dbmine's index. Every rule that it tries is kept."""
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.core.problem import Problem
    from pymoo.optimize import minimize

    width, items = judge.width, len(judge.breeder.tidsets.counts)

    class Rules(Problem):
        def _evaluate(self, genomes, out, *arguments, **named):
            slots = [(genome[:width], genome[width:]) for genome in genomes.astype(int)]
            out["F"] = -score(judge, [(set(held[sides == 1]), set(held[sides == 2])) for held, sides in slots])

    problem = Rules(n_var=2 * width, n_obj=4, xl=0, xu=np.array([items] * width + [3] * width) - 1e-9)
    minimize(problem, NSGA2(pop_size=200), ("time", seconds), seed=0)


def niaarm(judge, seconds):
    """NiaARM's differential evolution on its own measures. Its rules are then scored like any other."""
    import pandas as pd
    from niaarm import Dataset, NiaARM
    from niapy.algorithms.basic import DifferentialEvolution
    from niapy.task import OptimizationType, Task

    tidsets = judge.breeder.tidsets
    held = np.zeros((tidsets.baskets, min(NIAARM_ITEMS, len(tidsets.counts))), bool)
    for item in range(held.shape[1]):
        held[tidsets.positions[tidsets.starts[item] :][: tidsets.counts[item]], item] = True
    data = Dataset(pd.DataFrame(np.where(held, "yes", "no"), columns=map(str, range(held.shape[1])), dtype="category"))
    deadline = time.perf_counter() + seconds

    class Timed(NiaARM):
        def _evaluate(self, solution):
            if time.perf_counter() > deadline:
                raise OutOfTime
            return np.nan_to_num(super()._evaluate(solution))

    problem = Timed(
        data.dimension,
        data.features,
        data.transactions,
        ("confidence", "coverage", "comprehensibility", "interestingness"),
    )
    with contextlib.suppress(OutOfTime), np.errstate(all="ignore"):
        DifferentialEvolution(population_size=50, seed=0).run(
            Task(problem, max_iters=10**9, optimization_type=OptimizationType.MAXIMIZATION)
        )
    present = [
        [
            {int(part.name) for part in side if part.categories[0] == "yes"}
            for side in (rule.antecedent, rule.consequent)
        ]
        for rule in problem.rules
    ]
    if present:
        score(judge, present)
