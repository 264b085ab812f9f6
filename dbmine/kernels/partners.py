"""Each item's likeliest partners, and how often such suggestions come true. docs/methods.md defines the score."""

from typing import NamedTuple

from dbmine.kernels.compiler import Array, helper, inline, kernel
from dbmine.kernels.guard import plain_evidence
from dbmine.kernels.tidsets import Tidsets, baskets_of, related

OWN, PARENT, BEST_SELLERS = range(3)
KIN_PADDING = 20.0


class Families(NamedTuple):
    """A family is the items that lean on one parent. Its kin are all the items below that parent."""

    tidsets: Tidsets  # Its rows hold only the items that can be partners: the first `sold`.
    sold: int
    starts: Array
    members: Array
    kin_starts: Array
    kin: Array
    strength: float  # How many baskets a prior is worth.


class Tally(NamedTuple):
    counts: Array  # By item, and zero between uses.
    seen: Array


class Partners(NamedTuple):
    """A row for each item, best first."""

    items: Array
    scores: Array
    counts: Array
    bases: Array


@helper
def _add(tidsets: Tidsets, item: int, tally: Tally, size: int) -> int:
    """Count the other items in this one's baskets. `size` items have been seen so far."""
    for basket in baskets_of(tidsets, item):
        for other in tidsets.row_items[tidsets.row_starts[basket] : tidsets.row_starts[basket + 1]]:
            tally.seen[size] = other
            size += tally.counts[other] == 0 and other != item
            tally.counts[other] += other != item
    return size


@helper
def _add_kin(families: Families, family: int, kin: Tally) -> tuple[int, int]:
    """Return how many items were seen, and the sum of the kin's counts."""
    size = lines = 0
    for item in families.kin[families.kin_starts[family] : families.kin_starts[family + 1]]:
        size, lines = _add(families.tidsets, item, kin, size), lines + families.tidsets.counts[item]
    return size, lines


@inline
def _clear(tally: Tally, size: int) -> None:
    for item in tally.seen[:size]:
        tally.counts[item] = 0


@inline
def _padding(families: Families, lines: int) -> float:
    """How many baskets chosen at random are added to the `lines` of the kin."""
    return min(families.strength, KIN_PADDING) if lines else families.strength


@inline
def _imagined(families: Families, item: int, lines: int) -> float:
    """The item's count in those."""
    return _padding(families, lines) * families.tidsets.counts[item] / families.tidsets.baskets


@inline
def _insert(items: Array, scores: Array, size: int, item: int, score: float) -> int:
    """Keep the best, in order. Of two that tie, the commoner wins."""
    place = size
    while place and (score > scores[place - 1] or (score == scores[place - 1] and item < items[place - 1])):
        if place < len(items):
            items[place], scores[place] = items[place - 1], scores[place - 1]
        place -= 1
    if place < len(items):
        items[place], scores[place] = item, score
    return min(size + 1, len(items))


@kernel
def measure_spread(families: Families, rare: int, sums: Array, own: Tally, kin: Tally, first: int, last: int) -> None:
    """For each rare item, estimate Σθ(1 - θ) and Σ(θ - prior)² over its partners' true rates θ."""
    tidsets, everyone = families.tidsets, 0.0
    for item in range(families.sold):
        everyone += (tidsets.counts[item] / tidsets.baskets) ** 2
    for family in range(first, last):
        kin_size, lines = _add_kin(families, family, kin)
        squares = everyone * _padding(families, lines) ** 2
        for other in kin.seen[:kin_size]:
            imagined = _imagined(families, other, lines)
            squares += (kin.counts[other] + imagined) ** 2 - imagined**2
        for item in families.members[families.starts[family] : families.starts[family + 1]]:
            a = tidsets.counts[item]
            if not 2 <= a <= rare:
                continue
            size, weight = _add(tidsets, item, own, 0), max(lines - a, 0) + _padding(families, lines)
            within, between = 0.0, (squares - (kin.counts[item] + _imagined(families, item, lines)) ** 2) / weight**2
            for other in own.seen[:size]:
                k, with_own = own.counts[other], kin.counts[other] + _imagined(families, other, lines)
                prior, twice = (with_own - (k if lines else 0)) / weight, k * (k - 1.0) / (a * (a - 1))
                within += k / a - twice
                between += twice - 2 * prior * k / a + prior**2 - (with_own / weight) ** 2
            sums[item, 0], sums[item, 1] = within, between
            _clear(own, size)
        _clear(kin, kin_size)


@helper
def _parts(
    families: Families, item: int, other: int, lines: int, own: Tally, kin: Tally
) -> tuple[int, float, float, float]:
    """The item's count with `other`: seen, imagined from its kin, and from best sellers; then out of how many."""
    k, a = own.counts[other], families.tidsets.counts[item]
    weight = max(lines - a, 0) + _padding(families, lines)
    share = min(families.strength / weight, 1)  # A prior is worth no more baskets than it rests on.
    from_kin = share * (kin.counts[other] - k if lines else 0)
    return k, from_kin, share * _imagined(families, other, lines), a + share * weight


@kernel
def choose_partners(
    families: Families,
    by_evidence: bool,
    found: Partners,
    own: Tally,
    kin: Tally,
    usual: Partners,
    first: int,
    last: int,
) -> None:
    """`usual` is room for the family's favourites. Scores are below 0 where there is no evidence to rank by."""
    tidsets, wanted = families.tidsets, found.items.shape[1]
    for family in range(first, last):
        (kin_size, lines), favourites = _add_kin(families, family, kin), 0
        for other in kin.seen[:kin_size]:
            score = kin.counts[other] + _imagined(families, other, lines)
            favourites = _insert(usual.items[0], usual.scores[0], favourites, other, score)
        for item in families.members[families.starts[family] : families.starts[family + 1]]:
            a, size = tidsets.counts[item], _add(tidsets, item, own, 0)
            chosen = best_sellers = 0
            # The candidates are what it was seen with, the family's favourites, and enough best sellers.
            for turn in range(size + favourites + families.sold):
                if turn < size:
                    other = int(own.seen[turn])
                elif turn < size + favourites:
                    other = int(usual.items[0, turn - size])
                else:
                    other = turn - size - favourites
                if best_sellers == wanted:
                    break
                if related(tidsets, item, other) or tidsets.columns[item] == tidsets.columns[other]:
                    continue
                best_sellers += turn >= size + favourites
                is_repeat = turn >= size and own.counts[other] > 0
                for place in range(chosen if turn >= size + favourites else 0):
                    is_repeat |= found.items[item, place] == other
                if is_repeat:
                    continue
                k, from_kin, from_all, baskets = _parts(families, item, other, lines, own, kin)
                score = (k + from_kin + from_all) / baskets
                if by_evidence:
                    evidence = plain_evidence(k, a, tidsets.counts[other], tidsets.baskets)
                    score = evidence if evidence > 0 else score - 1
                chosen = _insert(found.items[item], found.scores[item], chosen, other, score)
            for place in range(chosen):
                k, from_kin, from_all, _ = _parts(families, item, found.items[item, place], lines, own, kin)
                is_own = found.scores[item, place] > 0 if by_evidence else k >= from_kin + from_all and k > 0
                found.counts[item, place] = k
                found.bases[item, place] = OWN if is_own else PARENT if from_kin > from_all else BEST_SELLERS
            _clear(own, size)
        _clear(kin, kin_size)


@kernel
def count_hits(
    starts: Array, items: Array, is_cart: Array, offer_starts: Array, offers: Array, held: Array, totals: Array
) -> None:
    """In each basket with two or more, each item in turn is the cart. `totals` gets carts, those covered, and hits."""
    for basket in range(len(starts) - 1):
        row, carts = items[starts[basket] : starts[basket + 1]], 0
        for item in row:
            held[item], carts = True, carts + is_cart[item]
        for item in row[: len(row) if carts > 1 else 0]:
            if is_cart[item]:
                is_hit = False
                for offer in offers[offer_starts[item] : offer_starts[item + 1]]:
                    is_hit |= held[offer]
                totals[0] += 1
                totals[1] += offer_starts[item + 1] > offer_starts[item]
                totals[2] += is_hit
        for item in row:
            held[item] = False
