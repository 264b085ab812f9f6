"""The guard as docs/methods.md defines it, basket by basket."""

import math
from collections import Counter
from fractions import Fraction
from functools import cache
from statistics import pvariance


def divergence(seen, expected, trials):
    pairs = (seen, expected), (trials - seen, trials - expected)
    return sum(count * math.log(count / due) for count, due in pairs if count)


class Guard:
    def __init__(self, oracle, given=None, customers=None):
        self.oracle, self.customers = oracle, customers
        self.given = given or [None] * oracle.n
        self.leaves = set(oracle.items).difference(*map(oracle.ancestors, oracle.items))
        rates = [Fraction(len(oracle.holders(item)), oracle.n) for item in self.leaves]
        sizes = [Fraction(len(basket & self.leaves)) for basket in oracle.baskets]
        self.by_size = len(rates) >= 10 and pvariance(sizes) > sum(rate * (1 - rate) for rate in rates)
        self.evidence, self.cells = cache(self.evidence), cache(self.cells)

    def cells(self, without):
        """Each basket's GIVEN value, and its number of items outside `without`."""
        counted = {leaf for leaf in self.leaves if not set(without) & {leaf, *self.oracle.ancestors(leaf)}}
        sizes = [len(basket & counted) * self.by_size for basket in self.oracle.baskets]
        return list(zip(self.given, sizes, strict=True))

    def test(self, z, rest, other, strata):
        holders = self.oracle.holders
        sets = (holders(items) for items in (rest, rest + z, rest + other, rest + z + other))
        n, a, b, k = (Counter(strata[basket] for basket in baskets) for baskets in sets)
        rates = {s: Fraction(b[s], n[s]) for s in n if 0 < a[s] < n[s] and 0 < b[s] < n[s]}
        if not rates:
            return 0
        seen, expected = sum(k[s] for s in rates), sum(a[s] * rates[s] for s in rates)
        evidence = max(divergence(seen, expected, sum(margin[s] for s in rates)) for margin in (a, b))
        if self.customers:
            sums, squares = Counter(), 0
            for basket in holders(rest + z):
                if strata[basket] in rates:
                    residual, customer = (
                        (basket in holders(other)) - float(rates[strata[basket]]),
                        self.customers[basket],
                    )
                    sums[("alone", basket) if customer is None else customer] += residual
                    squares += residual**2
            evidence /= max(1, sum(total**2 for total in sums.values()) / squares)
        return evidence if seen > expected else -evidence

    def evidence(self, x, y, sign):
        return min(
            sign * self.test(z, own.replace(z, ""), other, strata)
            for own, other in ((x, y), (y, x))
            for z in own
            for strata in ([self.given, self.cells(z)] if self.by_size else [self.given])
        )

    def passes(self, x, y, sign, significance, forms):
        length = len(x + y)
        rules = forms * 2 ** (length - 1) * math.comb(len(self.oracle.items), length) * (2**length - 2)
        shorter = [(x.replace(z, ""), y.replace(z, "")) for z in x + y]
        if length > 2 and not any(all(sides) and self.passes(*sides, sign, significance, forms) for sides in shorter):
            return False
        return self.evidence(x, y, sign) > math.log(rules / significance)

    def expected_count(self, x, y):
        cells, holders = self.cells(x), self.oracle.holders
        everyone, with_consequent = Counter(cells), Counter(cells[basket] for basket in holders(y))
        return sum(with_consequent[cells[basket]] / everyone[cells[basket]] for basket in holders(x))
