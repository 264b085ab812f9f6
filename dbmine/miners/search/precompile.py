"""Compiles the kernels that a guarded search needs last, in a process of its own, while it compiles the rest."""

import numpy as np

from dbmine.miners.options import Options
from dbmine.miners.search import limits
from dbmine.miners.search.baskets import Baskets
from dbmine.miners.search.guard import Guard
from dbmine.miners.search.guarded import GuardedSearch, Scope
from dbmine.miners.search.listed import Listed
from dbmine.miners.search.lists import Lists
from dbmine.miners.search.runner import UNLIMITED, Runner
from dbmine.miners.search.tidsets import make_tidsets


def run_last_steps() -> None:
    """On one basket of two items, which have the same types as any others."""
    runner, baskets = Runner(), Baskets.of(1, Lists(np.arange(3), np.zeros(2, np.uint32)))
    tidsets = make_tidsets(baskets, np.ones(2, bool), runner)
    guard = Guard(baskets, tidsets, np.zeros(4), runner)
    pair = Listed.counted(tidsets, np.array([[0, 3]], np.int32), runner)
    GuardedSearch(guard, 1, UNLIMITED).propose(Scope(), pair, 3)
    pair.meet(tidsets, limits.make_thresholds(Options(), 1, 2))
    guard.expectations(pair.genes)


if __name__ == "__main__":
    run_last_steps()
