"""How much of each given rule is down to basket size, and to each of some contexts."""

from functools import partial

import numpy as np

from dbmine.kernels.compiler import Array
from dbmine.kernels.explaining import Contexts, expect_by_context
from dbmine.miners.search.baskets import Baskets
from dbmine.miners.search.lists import Lists, offsets
from dbmine.miners.search.lookups import count_itemsets, rank_itemsets
from dbmine.miners.search.runner import Runner
from dbmine.miners.search.strata import basket_sizes, make_room, make_strata, numbered

NOISE = 3  # An excess within this many standard errors of nothing leaves no share to be explained.


def _contexts(baskets: Baskets, values: list[Array]) -> Contexts:
    runs = [Lists.group(codes, np.arange(baskets.size), int(codes.max()) + 1) for codes in map(numbered, values)]
    sizes = basket_sizes(baskets)
    return Contexts(
        orders=np.array([run.values for run in runs], np.uint32).reshape(len(runs), baskets.size),
        run_starts=offsets(np.array([len(run.starts) for run in runs], np.int64)),
        runs=np.concatenate([np.empty(0, np.int64), *(run.starts for run in runs)]),
        sizes=np.zeros(baskets.size, np.int64) if sizes is None else sizes,
    )


def _expected(baskets: Baskets, sides: Lists, values: list[Array], runner: Runner) -> Array:
    tidsets, ranked = rank_itemsets(baskets, sides, runner)
    strata, contexts = make_strata(baskets, tidsets, 1, runner), _contexts(baskets, values)
    expected, width = np.zeros((len(sides) // 2, 1 + len(values))), int(contexts.sizes.max()) + 1

    def start() -> partial[None]:
        by_basket = np.empty(baskets.size, np.int32), np.empty(baskets.size, np.uint8)
        buffers = *by_basket, np.empty(width), np.zeros((2, width), np.int32)
        return partial(
            expect_by_context,
            tidsets,
            strata,
            contexts,
            (ranked.starts, ranked.values),
            expected,
            buffers,
            make_room(tidsets, strata, 2),
        )

    runner.each(start, len(expected), expected.size * baskets.size)
    return expected


def explain(baskets: Baskets, itemsets: Lists, values: list[Array], runner: Runner) -> tuple[Array, Array]:
    """Each rule's adjusted lift and explained share: for basket size, and then for each context's `values` by basket.

    `itemsets` lists all the whole rules, then the antecedents, then the consequents. A share is NaN if undefined.
    """
    joint, x, y = count_itemsets(baskets, itemsets, runner).reshape(3, -1, 1)
    rules = len(joint)
    usable = np.flatnonzero((x[:, 0] > 0) & (y[:, 0] > 0) & (itemsets.sizes.reshape(3, rules)[1:] > 0).all(axis=0))
    expected = np.full((rules, 1 + len(values)), np.nan)
    if len(usable):
        expected[usable] = _expected(
            baskets, itemsets.take(np.column_stack([usable + rules, usable + 2 * rules]).ravel()), values, runner
        )
    by_size, plain = expected[:, :1], x * y / max(baskets.size, 1)
    # Basket size gets its share of the plain excess, and a context its share of what basket size leaves.
    left = np.where(np.abs(joint - by_size) > NOISE * np.sqrt(by_size), joint - by_size, joint - plain)
    with np.errstate(all="ignore"):
        shares = np.hstack([(by_size - plain) / (joint - plain), (expected[:, 1:] - by_size) / left])
        return joint / expected, np.where(np.isinf(shares), np.nan, shares)
