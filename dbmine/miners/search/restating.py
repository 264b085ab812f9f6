"""Finds the columns of a wide table that say the same thing twice, such as a level of education and its number."""

import numpy as np

from dbmine.kernels.compiler import Array
from dbmine.kernels.restating import EXACTLY, IN_STEPS, relate_columns
from dbmine.miners.search.baskets import Baskets
from dbmine.miners.search.runner import Runner

FEWEST_STEPS = 4
CLOSE_ORDER = 0.95  # Two measures whose bins correlate this well, such as a temperature and how it feels, are one.
MOST_NAMED = 8


def column_items(baskets: Baskets) -> list[Array]:
    """Each column's items that occur, in the order of their bins."""
    assert baskets.wide
    present = np.flatnonzero((baskets.columns < 0) & (baskets.counts > 0))
    order = present[np.lexsort([baskets.wide.lows[present], ~baskets.columns[present]])]
    return np.split(order, np.cumsum(np.bincount(~baskets.columns[order], minlength=len(baskets.wide.names)))[:-1])


def _steps_are_plain(codes: Array, others: Array) -> bool:
    """Against a column of two values, steps prove little unless there is just one, with whole bins on both sides."""
    if others.max() > 2:
        return True
    rates = np.bincount(codes, others == 2)[1:] / np.maximum(np.bincount(codes, others > 0)[1:], 1)
    return bool(np.ptp(rates) == 1 and np.abs(np.diff(rates)).sum() < 1.001)


def restated_columns(baskets: Baskets, runner: Runner) -> Array:
    """For each two columns, whether no guarded rule may hold both. A notice names them."""
    if not baskets.wide:
        return np.empty((0, 0), bool)
    wide, columns = baskets.wide, column_items(baskets)
    sizes = np.array([len(items) for items in columns])
    codes = np.zeros((len(columns), baskets.size), np.uint8 if sizes.max() < 256 else np.int32)
    for column, items in enumerate(columns):
        holders = baskets.holders.take(items)
        codes[column, holders.values] = holders.owners + 1
        codes[column] *= np.count_nonzero(codes[column]) == len(holders.values)  # Not if a basket has several values.
    ordered = np.array([not np.isnan(wide.lows[items]).any() for items in columns])
    relations = np.zeros((len(columns),) * 2, np.int8)
    relate_columns(codes, sizes, ordered, np.empty((sizes.max() + 2, 2), np.int32), relations)
    restated = relations == EXACTLY
    for column, other in np.argwhere(relations == IN_STEPS):
        restated[column, other] = sizes[column] >= FEWEST_STEPS and _steps_are_plain(codes[column], codes[other])
    is_cut = np.array([any(", " in (wide.values[item] or "") for item in items[:64]) for items in columns])
    measures = np.flatnonzero(ordered & is_cut & (sizes >= FEWEST_STEPS) & codes.all(axis=1))
    if len(measures) > 1:
        restated[np.ix_(measures, measures)] |= np.abs(np.corrcoef(codes[measures], dtype=np.float32)) >= CLOSE_ORDER
    restated = np.triu(restated | restated.T, 1)
    usable = np.array([baskets.roles[items].any() for items in columns])
    pairs = sorted(sorted((wide.names[a], wide.names[b])) for a, b in np.argwhere(restated & usable & usable[:, None]))
    if pairs:
        named = "; ".join(map(" and ".join, pairs[:MOST_NAMED])) + f"; and {len(pairs) - MOST_NAMED} more pairs" * (
            len(pairs) > MOST_NAMED
        )
        runner.notices.append(f"These columns restate each other, so no rule holds both: {named}.")
    return restated | restated.T
