"""Variation for the evolutionary search (IUARMMEA sections 3.3 to 3.7).

A chromosome gives each item one of three values: absent, antecedent or consequent. It is stored sparsely, as a
row of genes in the form of kernels.listed. A gene may hold a range of a column's bins, whose bounds move.
"""

from typing import NamedTuple

from dbmine.kernels.bits import has_bit
from dbmine.kernels.compiler import Array, helper, inline, kernel
from dbmine.kernels.extensions import clashes
from dbmine.kernels.guard import TOGETHER
from dbmine.kernels.listed import ABSENT, add_condition, decode, length_of
from dbmine.kernels.thresholds import Thresholds
from dbmine.kernels.tidsets import Scratch, Tidsets, count_holders, count_partners, find_holders, rarest

RETRIES = 8
GUESSES = 200
ADD, DROP, REPLACE, SWITCH_SIDE, MOVE_BOUND = range(5)
MOST_MOVES = 12


class Breeder(NamedTuple):
    tidsets: Tidsets
    limits: Thresholds
    restated: Array
    moves: Array  # For each condition, those that differ from it in one bound. It has no columns if nothing is a range.
    # Each basket's items. Draws go by `tickets`, which depend on a basket's content and not on its position.
    row_starts: Array
    row_items: Array
    tickets: Array
    by_ticket: Array
    scratch: Scratch
    items: Array
    tally: Array
    random_state: Array


@inline
def _mix(value: int) -> int:
    value = (value ^ (value >> 31 & 0x1FFFFFFFF)) * 0x2545F4914F6CDD1D
    value = (value ^ (value >> 29 & 0x7FFFFFFFF)) * 0x369DEA0F31A53F85
    return (value ^ value >> 32) & 0x7FFFFFFFFFFFFFFF


@helper
def _draw(breeder: Breeder, bound: int) -> int:
    breeder.random_state[0] += 0x1E3779B97F4A7C15
    return _mix(breeder.random_state[0]) % bound


@kernel
def issue_tickets(row_starts: Array, row_items: Array, tickets: Array) -> None:
    for basket in range(len(tickets)):
        ticket = 0
        for item in row_items[row_starts[basket] : row_starts[basket + 1]]:
            ticket = _mix(ticket + item + 1)
        tickets[basket] = ticket


@inline
def _copy(target: Array, source: Array) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@helper
def _settle(breeder: Breeder, chromosome: Array) -> bool:
    """Sort the genes and say whether they make a valid rule: two sides, allowed items, one item per column."""
    for index in range(1, len(chromosome)):
        while index and chromosome[index - 1] > chromosome[index]:
            chromosome[index - 1], chromosome[index] = chromosome[index], chromosome[index - 1]
            index -= 1
    tidsets, length, right = breeder.tidsets, length_of(chromosome), 0
    for index in range(length):
        item, side = chromosome[index] >> 1, chromosome[index] & 1
        right += side
        if not tidsets.roles[item] >> side & 1:
            return False
        for gene in chromosome[:index]:
            if (
                clashes(tidsets, breeder.restated, TOGETHER, item, gene >> 1)
                or tidsets.columns[item] == tidsets.columns[gene >> 1]
            ):
                return False
    return 0 < right < length and right <= breeder.limits.max_consequent


@helper
def _moved(breeder: Breeder, condition: int) -> int:
    """The condition after one of its bounds has moved a random way, some steps."""
    if breeder.moves.shape[1]:
        way = _draw(breeder, breeder.moves.shape[1])
        for _ in range(1 + _draw(breeder, 1 + _draw(breeder, MOST_MOVES))):
            condition = breeder.moves[condition, way]
    return condition


@inline
def _item_of(breeder: Breeder, basket: int) -> int:
    begin = breeder.row_starts[basket]
    return _moved(breeder, breeder.row_items[begin + _draw(breeder, breeder.row_starts[basket + 1] - begin)])


@helper
def _supporting_basket(breeder: Breeder, items: Array) -> int:
    """A random basket that holds `items`, or -1."""
    tidsets = breeder.tidsets
    # Where holders are many, guessing finds one long before they could be listed.
    for _ in range(GUESSES if rarest(items) < tidsets.dense and tidsets.counts[rarest(items)] > GUESSES else 0):
        basket, holds = breeder.by_ticket[_draw(breeder, tidsets.baskets)], 1
        for item in items:
            holds &= has_bit(tidsets.bits, item * tidsets.words, basket)
        if holds:
            return basket
    salt, chosen, best = _draw(breeder, 1 << 62), -1, -1
    for basket in breeder.scratch.holders[: find_holders(breeder.tidsets, items, breeder.scratch)]:
        lot = ((breeder.tickets[basket] ^ salt) * 0x2545F4914F6CDD1D) >> 1 & 0x3FFFFFFFFFFFFFFF
        if lot > best:
            chosen, best = basket, lot
    return chosen


@kernel
def sample_baskets(breeder: Breeder, offspring: Array) -> int:
    """Initialisation: rules made of items of one real basket, so that each occurs."""
    born = 0
    for _ in range(len(offspring)):
        breeder.items[0] = _draw(breeder, len(breeder.tidsets.counts))
        child, basket = offspring[born], _supporting_basket(breeder, breeder.items[:1])
        for _retry in range(RETRIES if basket >= 0 else 0):
            length = 2 + _draw(breeder, len(child) - 1)
            for index in range(len(child)):
                item = _item_of(breeder, basket) if index else breeder.items[0]
                child[index] = 2 * item + _draw(breeder, 2) if index < length else ABSENT
            if _settle(breeder, child):
                born += 1
                break
    return born


@kernel
def cross(breeder: Breeder, mothers: Array, fathers: Array, offspring: Array) -> int:
    """Variable-length crossover: exchange a random number of genes, between random places among the active ones."""
    born, width = 0, mothers.shape[1]
    for pair in range(len(mothers)):
        for _retry in range(RETRIES):
            first, second = offspring[born], offspring[born + 1]
            _copy(first, mothers[pair])
            _copy(second, fathers[pair])
            # One absent gene of each parent takes part, so that lengths can change.
            first_places, second_places = min(length_of(first) + 1, width), min(length_of(second) + 1, width)
            for _exchange in range(1 + _draw(breeder, min(first_places, second_places) - 1)):
                here, there = _draw(breeder, first_places), _draw(breeder, second_places)
                first[here], second[there] = second[there], first[here]
            first_valid, second_valid = _settle(breeder, first), _settle(breeder, second)
            if second_valid and not first_valid:
                _copy(first, second)
            born += int(first_valid) + int(second_valid)
            if first_valid or second_valid:
                break
    return born


@kernel
def mutate(breeder: Breeder, parents: Array, offspring: Array) -> int:
    """One add, drop, replacement, side change or move of a bound each. New items come from a supporting basket."""
    born = 0
    for parent in parents:
        child, length, basket = offspring[born], length_of(parent), -1
        for _retry in range(RETRIES):
            _copy(child, parent)
            change, place = _draw(breeder, 4 + breeder.moves.shape[1] // 2), _draw(breeder, length)
            if change == DROP:
                child[place] = ABSENT
            elif change == SWITCH_SIDE:
                child[place] ^= 1
            elif change >= MOVE_BOUND:
                child[place] = 2 * _moved(breeder, child[place] >> 1) + (child[place] & 1)
            else:
                if basket < 0:
                    basket = _supporting_basket(
                        breeder, breeder.items[: decode(breeder.tidsets, parent, breeder.items)[1]]
                    )
                if basket < 0:
                    continue
                if change == ADD and length < len(child):
                    child[length] = 2 * _item_of(breeder, basket) + _draw(breeder, 2)
                else:
                    child[place] = 2 * _item_of(breeder, basket) + (child[place] & 1)
            if _settle(breeder, child):
                born += 1
                break
    return born


@helper
def _count_companions(breeder: Breeder, items: Array) -> int:
    """Tally every item within the baskets that hold `items`, and return how many those are."""
    size = count_holders(breeder.tidsets, items, breeder.scratch)
    count_partners(breeder.tidsets, items, size, breeder.scratch, breeder.tally)
    for item in items:
        breeder.tally[item] = 0
        for other in range(len(breeder.tally) if breeder.moves.shape[1] else 0):
            breeder.tally[other] *= not clashes(breeder.tidsets, breeder.restated, TOGETHER, item, other)
    return size


@inline
def _bear(breeder: Breeder, offspring: Array, born: int, parent: Array, place: int, gene: int) -> int:
    _copy(offspring[born], parent)
    offspring[born, place] = gene
    return born + _settle(breeder, offspring[born])


@kernel
def likely_companions(breeder: Breeder, itemsets: Array, companions: Array, first: int, last: int) -> None:
    """The likeliest items to add to each itemset. `companions` arrives filled with ABSENT."""
    tally, counts = breeder.tally, breeder.tidsets.counts
    for row in range(first, last):
        length, size = length_of(itemsets[row]), 0
        for condition in itemsets[row, :length]:
            size = add_condition(breeder.tidsets, condition, breeder.items, size)
        holders, floor = _count_companions(breeder, breeder.items[:size]), breeder.limits.floors[length + 1]
        for turn in range(companions.shape[1]):
            # By turns: the item that loses the fewest of these baskets, and the one most peculiar to them.
            best, best_score = -1, 0.0
            for item in range(len(tally)):
                if tally[item] >= floor:
                    score = tally[item] / (counts[item] if turn & 1 else holders)
                    if score >= best_score:
                        best, best_score = item, score
            if best < 0:
                break
            tally[best], companions[row, turn] = 0, best


@kernel
def neighbours(breeder: Breeder, parents: Array, companions: Array, offspring: Array) -> int:
    """Local search: each drop, side change and move, and in each place the companions of the parent's other items."""
    born = 0
    for row in range(len(parents)):
        parent, length = parents[row], length_of(parents[row])
        for place in range(min(length + 1, len(parent))):
            if place < length:
                born = _bear(breeder, offspring, born, parent, place, ABSENT)
                born = _bear(breeder, offspring, born, parent, place, parent[place] ^ 1)
                for moved in breeder.moves[parent[place] >> 1]:
                    born = _bear(breeder, offspring, born, parent, place, 2 * moved + (parent[place] & 1))
            for item in companions[row * len(parent) + place]:
                for side in range(2 if item != ABSENT else 0):
                    born = _bear(breeder, offspring, born, parent, place, 2 * item + side)
    return born


@kernel
def closest_partners(breeder: Breeder, partners: Array, first: int, last: int) -> None:
    """For each item, the one that it overlaps most and the one that it implies most; itself if there is none."""
    items, tally, counts = breeder.items, breeder.tally, breeder.tidsets.counts
    for item in range(first, last):
        items[0] = item
        _count_companions(breeder, items[:1])
        closest = likeliest = item
        for other in range(len(tally)):
            if tally[other] >= breeder.limits.floors[2]:
                if tally[other] / counts[other] * tally[other] > tally[closest] / counts[closest] * tally[closest]:
                    closest = other
                if tally[other] > tally[likeliest]:
                    likeliest = other
        partners[item, 0], partners[item, 1] = closest, likeliest


@kernel
def strong_pairs(breeder: Breeder, partners: Array, offspring: Array) -> int:
    """Initialisation: each item with each of its partners, both ways round."""
    born = 0
    for item in range(len(partners)):
        for partner in partners[item]:
            for side in range(2):
                for index in range(offspring.shape[1]):
                    offspring[born, index] = ABSENT
                offspring[born, 0], offspring[born, 1] = 2 * item + side, 2 * partner + 1 - side
                born += _settle(breeder, offspring[born])
    return born
