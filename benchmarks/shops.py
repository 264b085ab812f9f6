"""Baskets whose truth is known: real ones with every association shuffled out, and simulated shops."""

from typing import NamedTuple

import numba
import numpy as np
import pyarrow as pa

GENERATORS = ("appetites", "missions", "fixed draws")
ITEMS, BASKETS, CUSTOMERS = 300, 30_000, 2500


@numba.njit(cache=True)
def shuffle(baskets, items, seed):
    """Swap the items of random lines, six tries a line. Basket sizes and item counts stay as they are."""
    np.random.seed(seed)
    items, held = items.copy(), set(baskets << 32 | items)
    for _ in range(6 * len(items)):
        one, other = np.random.randint(len(items)), np.random.randint(len(items))
        first, second = baskets[one] << 32 | items[other], baskets[other] << 32 | items[one]
        if first not in held and second not in held:
            held.remove(baskets[one] << 32 | items[one])
            held.remove(baskets[other] << 32 | items[other])
            held.add(first)
            held.add(second)
            items[one], items[other] = items[other], items[one]
    return items


class Shop(NamedTuple):
    lines: pa.Table  # basket, item, customer, month
    planted: dict[frozenset, str]  # Each pattern's direction.


def _background(random, generator, customers):
    """Only 'appetites' follows the guard's own model, in which a trip scales every item's odds alike."""
    popularity = 1 / (np.arange(ITEMS) + 8)
    popularity /= popularity.sum()
    sizes = random.lognormal(1.6, 0.5, CUSTOMERS)[customers] * random.lognormal(0, 0.6, BASKETS)
    if generator == "fixed draws":  # A shopper settles on a size, and draws that many items.
        keys = random.exponential(size=(BASKETS, ITEMS)) / popularity
        return keys.argsort(axis=1).argsort(axis=1) < np.ceil(sizes)[:, None]
    if generator == "missions":  # Top-ups and weekly shops, with chances that level off.
        sizes = np.where(random.random(BASKETS) < 0.7, 3.0, 22.0)
        return random.random((BASKETS, ITEMS)) < 1 - np.exp(-sizes[:, None] * popularity)
    odds = sizes[:, None] * popularity
    return random.random((BASKETS, ITEMS)) < odds / (1 + odds)


def simulated(generator, seed):
    """12 pairs, 3 triples and 5 pairs of rivals; as decoys, 5 seasonal pairs and 5 habits of one customer."""
    random = np.random.default_rng(seed)
    months, customers = random.integers(1, 13, BASKETS), random.integers(10, CUSTOMERS, BASKETS)
    customers[:500] = np.arange(500) % 5
    held, planted = _background(random, generator, customers), {}
    common, others = iter(random.permutation(14)), iter(14 + random.permutation(150))

    def chance(rate):
        return random.random(BASKETS) < rate

    for _ in range(12):
        x, y = next(others), next(others)
        held[:, y] |= held[:, x] & chance(random.uniform(0.2, 0.5))
        planted[frozenset((x, y))] = "together"
    for _ in range(3):
        x, y, z = next(others), next(others), next(others)
        held[:, y] |= held[:, x] & chance(0.4)
        held[:, z] |= held[:, x] & held[:, y] & chance(0.7)
        planted[frozenset((x, y, z))] = "together"
    for _ in range(5):
        x, y = next(common), next(common)
        clash, keeps_x = held[:, x] & held[:, y] & chance(0.8), chance(0.5)
        held[clash & ~keeps_x, x] = held[clash & keeps_x, y] = False
        planted[frozenset((x, y))] = "apart"
    for decoy in range(5):
        for item in (next(others), next(others)):
            held[:, item] |= (months == decoy + 1) & chance(0.25)
        held[np.ix_(customers == decoy, [next(others), next(others)])] = True
    baskets, items = np.nonzero(held)
    columns = {"basket": baskets, "item": items, "customer": customers[baskets], "month": months[baskets]}
    return Shop(pa.table(columns), planted)
