"""A few partners for every item, with rare items leaning on their parents and on best sellers; and their backtest."""

from collections.abc import Callable
from functools import partial

import numpy as np

from dbmine.kernels.compiler import Array
from dbmine.kernels.partners import Families, Partners, Tally, choose_partners, count_hits, measure_spread
from dbmine.kernels.tidsets import Tidsets
from dbmine.miners.search.baskets import Baskets
from dbmine.miners.search.lists import Lists
from dbmine.miners.search.runner import Runner
from dbmine.miners.search.tidsets import entry_count, rank_order, ranks, tidsets_in_order

RARE = 100  # The prior's strength is fitted to items in at most this many baskets, since it matters only for them.
FIRST_STRENGTH, MOST_STRENGTH = 20.0, 100


def _descendants(baskets: Baskets) -> Lists:
    return Lists.group(baskets.ancestors.values, baskets.ancestors.owners, len(baskets.holders))


def own_items(baskets: Baskets) -> Array:
    """Flags the source's own items. A parent is one if some basket holds it with nothing below it."""
    below = _descendants(baskets)
    is_own = below.sizes == 0
    for parent in np.flatnonzero(~is_own).tolist():
        implied = np.count_nonzero(baskets.holders.take(below[parent]).tally(baskets.size))
        is_own[parent] = implied < len(baskets.holders[parent])
    return is_own


def _nearest_parents(baskets: Baskets) -> Array:
    """Each item's smallest ancestor that has other baskets too, or -1."""
    counts, children, above = baskets.counts, baskets.ancestors.owners, baskets.ancestors.values
    useful = np.flatnonzero(counts[above] > counts[children])
    order = useful[np.lexsort([above[useful], counts[above[useful]]])]
    parents = np.full(len(counts), -1)
    leaning, firsts = np.unique(children[order], return_index=True)
    parents[leaning] = above[order[firsts]]
    return parents


def _families(baskets: Baskets, is_own: Array, runner: Runner) -> Families:
    sold, unsold = (rank_order(baskets.counts, is_own & has) for has in (baskets.counts > 0, baskets.counts == 0))
    order = np.append(sold, unsold)
    tidsets: Tidsets = tidsets_in_order(baskets, order, runner, searching=False, with_rows=True)
    # An item with no parent is a family of its own, with no kin.
    parents = _nearest_parents(baskets)[order]
    heads, family_of = np.unique(np.where(parents < 0, order, len(is_own) + parents), return_inverse=True)
    members = Lists.group(family_of, np.arange(len(order)), len(heads))
    with_parent = np.flatnonzero(heads >= len(is_own))
    below = _descendants(baskets).take(heads[with_parent] - len(is_own))
    kept = is_own[below.values]
    kin = Lists.group(with_parent[below.owners[kept]], ranks(order, len(is_own))[below.values[kept]], len(heads))
    return Families(tidsets, len(sold), members.starts, members.values, kin.starts, kin.values, FIRST_STRENGTH)


def _no_partners(items: int, k: int) -> Partners:
    shape = items, k
    return Partners(np.full(shape, -1, np.int32), np.empty(shape), np.empty(shape, np.int32), np.empty(shape, np.int8))


def find_partners(baskets: Baskets, is_own: Array, k: int, by_evidence: bool, runner: Runner) -> tuple[Array, Partners]:
    """The items, and a row of partners for each, which are places among those items."""
    families = _families(baskets, is_own, runner)
    items, tasks, entries = len(families.tidsets.counts), len(families.starts) - 1, entry_count(families.tidsets)

    def with_tallies(search: Callable[..., None]) -> Callable[..., None]:
        return partial(search, *(Tally(np.zeros(items, np.int64), np.empty(items + 1, np.int32)) for _ in range(2)))

    sums = np.zeros((items, 2))
    runner.each(lambda: with_tallies(partial(measure_spread, families, RARE, sums)), tasks, 10 * entries)
    within, between = sums.sum(axis=0)
    if within > 0 or between > 0:
        families = families._replace(strength=float(np.clip(round(within / max(between, 1e-9)), 1, MOST_STRENGTH)))
    found = _no_partners(items, k)
    choose = partial(choose_partners, families, by_evidence, found)
    runner.each(lambda: partial(with_tallies(choose), _no_partners(1, k + 1)), tasks, 10 * entries)
    return families.tidsets.codes, found


def best_sellers(counts: Array, is_own: Array, k: int) -> Lists:
    """For each item, the k commonest others."""
    top = rank_order(counts, is_own & (counts > 0))[: k + 1]
    offered = top != np.arange(len(counts))[:, None]
    owners, places = np.nonzero(offered & (offered.cumsum(axis=1) <= k))
    return Lists.group(owners, top[places], len(counts))


def score_offers(rows: Lists, is_own: Array, offers: Lists) -> Array:
    """The numbers of carts, of those with a suggestion, and of those with one that the basket holds."""
    totals = np.zeros(3, np.int64)
    count_hits(rows.starts, rows.values, is_own, offers.starts, offers.values, np.zeros(len(is_own), bool), totals)
    return totals
