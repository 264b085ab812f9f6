"""Brute force in exact fractions: what every miner must return. Items are single letters."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import combinations, product

from guard_oracle import Guard

NEGATIONS = {"X=>Y": (False, False), "X=>~Y": (False, True), "~X=>Y": (True, False), "~X=>~Y": (True, True)}


def subsets(items, smallest=1, largest=None):
    for size in range(smallest, min(len(items), len(items) if largest is None else largest) + 1):
        yield from map("".join, combinations(sorted(items), size))


def reaches(value, floor):
    return floor is None or (value is not None and float(value) >= floor)


@dataclass(frozen=True)
class Rule:
    x: str
    y: str
    form: str
    k: int
    a: int
    b: int
    n: int
    joint: int

    @property
    def name(self):
        not_x, not_y = NEGATIONS[self.form]
        return f"{'~' * not_x}{self.x}=>{'~' * not_y}{self.y}"

    @property
    def length(self):
        return len(self.x + self.y)

    @property
    def support(self):
        return Fraction(self.k, self.n)

    @property
    def confidence(self):
        return Fraction(self.k, self.a)

    @property
    def lift(self):
        return Fraction(self.k * self.n, self.a * self.b)

    @property
    def coverage(self):
        return Fraction(self.k, self.b)

    @property
    def leverage(self):
        return self.support - Fraction(self.a * self.b, self.n**2)

    @property
    def cpir(self):
        base = Fraction(self.b, self.n)
        divisor = 1 - base if self.confidence >= base else base
        return (self.confidence - base) / divisor if divisor else None

    @property
    def conviction(self):
        if self.k == self.a:
            return None if self.b == self.n else math.inf
        return (1 - Fraction(self.b, self.n)) / (1 - self.confidence)

    def objectives(self, weight=0.5):
        clarity = round(math.log(1 + len(self.y)) / math.log(1 + self.length), 12)
        interest = Fraction(weight) * self.confidence + (1 - Fraction(weight)) * (1 - self.support)
        return self.confidence, self.coverage, clarity, interest


class Oracle:
    def __init__(self, baskets, parents=None, given=None, customers=None):
        self.parents = parents or {}
        self.baskets = [set(basket).union(*map(self.ancestors, basket)) for basket in baskets]
        self.n = len(baskets)
        self.items = sorted(set().union(*self.baskets))
        self.holders = cache(lambda items: frozenset(i for i, held in enumerate(self.baskets) if set(items) <= held))
        self.guard = Guard(self, given, customers) if baskets else None

    def ancestors(self, item):
        return set(self.parents.get(item, "")).union(*map(self.ancestors, self.parents.get(item, "")))

    def without_ancestors(self, items):
        return "".join(item for item in items if not any(item in self.ancestors(other) for other in items))

    def frequent(self, count, o):
        return count >= (o.get("min_count") or 1) and reaches(Fraction(count, self.n), o.get("min_support"))

    def itemsets(self, o):
        counts = {items: len(self.holders(items)) for items in subsets(self.items)}
        counts = {items: count for items, count in counts.items() if self.frequent(count, o)}
        kind, found = o.get("kind", "frequent"), {}
        for items, count in counts.items():
            larger = [counts[other] for other in counts if set(items) < set(other)]
            if (kind == "closed" and count in larger) or (kind == "maximal" and larger):
                continue
            shown = self.without_ancestors(items)
            if len(shown) <= (o.get("max_length") or 99) and not set(shown) & set(o.get("exclude", "")):
                found[shown] = count
        order = sorted(found, key=lambda items: (-found[items], len(items), items))
        return {items: found[items] for items in order[: o.get("top_k")]}

    def own_baskets(self, x, y, form):
        everything = frozenset(range(self.n))
        sides = zip((x, y), NEGATIONS[form], strict=True)
        return [everything - self.holders(items) if negated else self.holders(items) for items, negated in sides]

    def rule(self, x, y, form="X=>Y"):
        left, right = self.own_baskets(x, y, form)
        return Rule(x, y, form, len(left & right), len(left), len(right), self.n, len(self.holders(x + y)))

    def candidates(self, o, forms=("X=>Y",)):
        items = set(self.items) - set(o.get("exclude", ""))
        for both in subsets(items, 2, o.get("max_length")):
            for y in subsets(both, 1, min(len(both) - 1, o.get("max_consequent", 1) or 99)):
                x = "".join(item for item in both if item not in y)
                allowed = set(x) <= set(o.get("antecedent", x)) and set(y) <= set(o.get("consequent", y))
                if allowed and self.without_ancestors(both) == both:
                    yield from (rule for form in forms if (rule := self.rule(x, y, form)).k)

    def significant(self, rule, o, forms=1):
        if o.get("significance") is None:
            return True
        sign = -1 if rule.form in ("X=>~Y", "~X=>Y") else 1
        return rule.lift > 1 and self.guard.passes(rule.x, rule.y, sign, o["significance"], forms)

    def passes(self, rule, o, forms=1):
        floors = {"confidence": "min_confidence", "lift": "min_lift", "leverage": "min_interest", "cpir": "min_cpir"}
        return all(reaches(getattr(rule, measure), o.get(option)) for measure, option in floors.items()) and (
            self.significant(rule, o, forms)
        )

    def under_cap(self, rule, o):
        cap = o.get("max_joint_support")
        return rule.form == "X=>Y" or cap is None or rule.joint / self.n < cap

    def redundant(self, rule, o, forms=1):
        for x in subsets(rule.x, 1, len(rule.x) - 1):
            simpler = self.rule(x, rule.y, rule.form)
            confident = simpler.k and simpler.confidence >= rule.confidence and self.under_cap(simpler, o)
            if confident and (
                "~X" not in rule.form or (self.frequent(simpler.k, o) and self.passes(simpler, o, forms))
            ):
                return True
        return rule.lift <= 1

    def finish(self, found, o, forms=1):
        found = [rule for rule in found if not (o.get("non_redundant") and self.redundant(rule, o, forms))]
        measure, order = o.get("rank_by", "leverage"), list(NEGATIONS)
        found.sort(key=lambda r: (-getattr(r, measure), -r.k, r.length, r.x, r.y, order.index(r.form)))
        return {rule.name: rule for rule in found[: o.get("top_k")]}

    def rules(self, o):
        return self.finish([r for r in self.candidates(o) if self.frequent(r.k, o) and self.passes(r, o)], o)

    def adjusted(self, rule, weights):
        left, right = self.own_baskets(rule.x, rule.y, rule.form)
        mixed = rule.form in ("X=>~Y", "~X=>Y")
        return min(1, sum(2 - weights[i] if mixed else weights[i] for i in left & right) / Fraction(self.n))

    def effect(self, rule, o, weights):
        floor = max(Fraction(str(o.get("min_support", 0))), Fraction(o.get("min_count", 0), self.n))
        adjusted = self.adjusted(rule, weights) >= (floor or Fraction(1, self.n))
        return {(1, 1): "unchanged", (0, 1): "added", (1, 0): "dropped"}.get((self.frequent(rule.k, o), adjusted))

    def signed_candidates(self, o, forms):
        for rule in self.candidates({"max_length": 4} | o, forms):
            sides = (self.frequent(len(self.holders(items)), o) for items in (rule.x, rule.y))
            if self.under_cap(rule, o) and (rule.form == "X=>Y" or all(sides)):
                yield rule

    def signed(self, o, positive=False, weights=None):
        forms = ["X=>Y"] * positive + o.get("forms", ["X=>~Y"])
        shown = ("unchanged", "added", "dropped" if o.get("show_dropped") else "added")
        found = [
            rule
            for rule in self.signed_candidates(o, forms)
            if rule.leverage > 0
            and self.passes(rule, o, len(forms))
            and self.effect(rule, o, weights or [1] * self.n) in shown
        ]
        return self.finish(found, o, len(forms))

    def findings(self, o):
        """Every passing itemset's strongest rule, with its signed evidence."""
        o, found = {"max_length": 3, "significance": 0.05} | o, {}
        for both in subsets(self.items, 2, o["max_length"]):
            for y, sign in product(both, (1, -1)):
                x = both.replace(y, "")
                if self.without_ancestors(both) == both and self.guard.passes(x, y, sign, o["significance"], 2):
                    evidence = sign * self.guard.evidence(x, y, sign)
                    found[both] = max(found.get(both, 0), evidence, key=abs)
        return found

    def pareto(self, o):
        o = {"max_length": 5, "max_consequent": None} | o
        everywhere = {item for item in self.items if len(self.holders(item)) == self.n and o.get("significance")}
        found = [rule for rule in self.rules(o).values() if not everywhere & set(rule.x + rule.y)]
        points = {rule: rule.objectives(o.get("confidence_weight", 0.5)) for rule in found}
        distinct = set(points.values())
        front = {point for point in distinct if not any(dominates(other, point) for other in distinct)}
        return {rule.name: rule for rule in found if points[rule] in front}


def dominates(point, other):
    return point != other and all(mine >= theirs for mine, theirs in zip(point, other, strict=True))


def weight(values, ranges, adjustment="rescale"):
    total = Fraction(1)
    for value, (low, high) in zip(values, ranges, strict=True):
        below, above = value is not None and low is not None and value < low, None not in (value, high) and value > high
        if below or above:
            share = min(1, Fraction(low - value if below else value - high, abs(value))) if value else 1
            total *= 1 + share if below or adjustment == "paper" else 1 - share
    return min(total, 2)
