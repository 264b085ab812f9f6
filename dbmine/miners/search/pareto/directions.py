"""Search directions from a uniform design (IUARMMEA sections 2.3 and 3.2)."""

import numpy as np

from dbmine.kernels.compiler import Array
from dbmine.miners.search.pareto.objectives import OBJECTIVES

# For each prime number of rows, the generator that spreads them most evenly.
GENERATORS = {5: 2, 7: 3, 11: 7, 13: 6, 17: 10, 19: 14, 23: 17, 29: 16, 31: 22}


def uniform_design(rows: int) -> Array:
    powers = GENERATORS[rows] ** np.arange(len(OBJECTIVES))
    return np.outer(np.arange(1, rows + 1), powers) % rows + 1


def uniform_directions(population: int) -> Array:
    """Weight vectors: the largest design that the population can serve, and each objective alone."""
    rows = max(prime for prime in GENERATORS if prime <= max(5, population - len(OBJECTIVES)))
    design = uniform_design(rows)
    return np.vstack([design / design.sum(axis=1, keepdims=True), np.eye(len(OBJECTIVES))])


def fitness(points: Array, directions: Array) -> Array:
    """A row per direction: the weighted sum of objectives, each divided by its maximum among `points`."""
    scaled = points / np.maximum(points.max(axis=0), np.finfo(float).tiny)
    # Not a matrix product: BLAS may round differently at another thread count.
    return np.einsum("do,po->dp", directions, scaled)
