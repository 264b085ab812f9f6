"""How much of each given rule is down to basket size, and to each of some contexts."""

from functools import partial

import numpy as np

from dbmine.kernels.compiler import Array
from dbmine.kernels.explaining import Cells, Contexts, expect_by_context
from dbmine.miners.search.baskets import Baskets
from dbmine.miners.search.lists import Lists, offsets
from dbmine.miners.search.lookups import count_itemsets, rank_itemsets
from dbmine.miners.search.runner import Runner
from dbmine.miners.search.strata import basket_sizes, cells_by_size, make_room, make_strata, numbered

NOISE = 3  # An excess within this many standard errors of nothing leaves no share to be explained.


def _contexts(sizes: Array, values: list[Array], reach: int) -> Contexts:
    """The contexts' cells, end to end."""
    layouts = [cells_by_size(numbered(codes), sizes, reach) for codes in (np.zeros_like(sizes), *values)]
    bases = offsets(np.array([firsts[-1] for _, firsts in layouts]))
    cell_of = np.array([cells + base for (cells, _), base in zip(layouts, bases, strict=False)], np.int32)
    firsts = np.concatenate([*(own[:-1] + base for (_, own), base in zip(layouts, bases, strict=False)), bases[-1:]])
    plain = np.zeros(bases[-1], np.int32)
    plain[cell_of] = cell_of[0]
    occupied = np.flatnonzero(np.bincount(cell_of.ravel()))
    following = occupied[np.searchsorted(occupied, np.arange(len(plain)))]  # An empty cell is just below such a one.
    plain = (plain[following] - (following - np.arange(len(plain)))).astype(np.int32)
    return Contexts(cell_of, firsts, np.repeat(np.arange(len(firsts) - 1, dtype=np.int32), np.diff(firsts)), plain)


def _expected(baskets: Baskets, sides: Lists, values: list[Array], runner: Runner) -> Array:
    tidsets, ranked = rank_itemsets(baskets, sides, runner)
    strata, sizes = make_strata(baskets, tidsets, 1, runner), basket_sizes(baskets)
    sizes = np.zeros(baskets.size, np.int64) if sizes is None else sizes
    contexts = _contexts(sizes, values, int((sizes if len(baskets.ancestors.values) else sides.sizes).max()))
    expected, counts = np.zeros((len(sides) // 2, 1 + len(values))), np.bincount(contexts.cell_of.ravel())
    expect = partial(expect_by_context, tidsets, strata, contexts, (ranked.starts, ranked.values), expected)

    def start() -> partial[None]:
        by_value = np.zeros(len(contexts.firsts), np.int64), np.full(len(contexts.firsts), -1.0)
        return partial(expect, Cells(counts.copy(), np.zeros_like(counts), *by_value), make_room(tidsets, strata, 2))

    runner.each(start, len(expected), expected.size * baskets.size // 10)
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
