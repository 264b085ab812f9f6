"""Rules given as a list. Each is a row of genes, 2 * condition + side, ascending and padded with ABSENT."""

from dbmine.kernels.compiler import Array, helper, inline, kernel
from dbmine.kernels.thresholds import Thresholds, first_failure, redundant
from dbmine.kernels.tidsets import Scratch, Tidsets, count_holders

ABSENT = 2**31 - 1


@inline
def length_of(rule: Array) -> int:
    length = 0
    for gene in rule:
        length += gene != ABSENT
    return length


@inline
def add_condition(tidsets: Tidsets, condition: int, items: Array, size: int) -> int:
    """Append the one or two items that a condition stands for, and return the new size."""
    items[size], items[size + 1] = tidsets.bounds[condition, 0], tidsets.bounds[condition, 1]
    return size + 1 + (items[size + 1] >= 0)


@helper
def add_side(tidsets: Tidsets, rule: Array, side: int, but: int, items: Array, size: int) -> int:
    """Append the items of one side, but for those of the gene at the place `but`."""
    for place in range(len(rule)):
        if rule[place] != ABSENT and rule[place] & 1 == side and place != but:
            size = add_condition(tidsets, rule[place] >> 1, items, size)
    return size


@inline
def decode(tidsets: Tidsets, rule: Array, items: Array) -> tuple[int, int]:
    """Write the antecedent's items and then the consequent's; return how many the first has, and how many in all."""
    left = add_side(tidsets, rule, 0, len(rule), items, 0)
    return left, add_side(tidsets, rule, 1, len(rule), items, left)


@kernel
def count_rules(
    tidsets: Tidsets, rules: Array, counts: Array, items: Array, scratch: Scratch, first: int, last: int
) -> None:
    """Count each rule, its antecedent and its consequent."""
    for row in range(first, last):
        left, size = decode(tidsets, rules[row], items)
        counts[row, 0] = count_holders(tidsets, items[:size], scratch)
        counts[row, 1] = count_holders(tidsets, items[:left], scratch)
        counts[row, 2] = count_holders(tidsets, items[left:size], scratch)


@kernel
def find_failures(limits: Thresholds, counts: Array, failures: Array) -> None:
    """The first threshold that each rule fails, from its counts as it is stated, or PASSED."""
    for row in range(len(counts)):
        failures[row] = first_failure(limits, (counts[row, 0], counts[row, 1], counts[row, 2]))


@kernel
def find_redundant(
    tidsets: Tidsets,
    limits: Thresholds,
    form: int,
    rules: Array,
    counts: Array,
    items: Array,
    scratch: Scratch,
    found: Array,
) -> None:
    for row in range(len(rules)):
        left, size = decode(tidsets, rules[row], items)
        joint = counts[row, 0], counts[row, 1], counts[row, 2]
        found[row] = redundant(tidsets, limits, scratch, form, items[:left], items[left:size], joint)
