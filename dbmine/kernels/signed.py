"""Negative and context rules: every frequent antecedent against every frequent consequent, one antecedent at a time."""

from typing import NamedTuple

from dbmine.kernels.bits import lowest_bit
from dbmine.kernels.compiler import Array, helper, inline, kernel, slicer
from dbmine.kernels.ranking import Bar, raise_bar, reaches
from dbmine.kernels.sink import EFFECT, FORM, NORMAL_COUNT, NORMAL_LEFT, NORMAL_RIGHT, ROWS, Sink, emit_rule, running
from dbmine.kernels.thresholds import (
    CONFIDENCE,
    INTEREST,
    NOT_ANTECEDENT,
    NOT_CONSEQUENT,
    PASSED,
    POSITIVE,
    Thresholds,
    first_failure,
    own_counts,
    redundant,
)
from dbmine.kernels.tidsets import (
    Scratch,
    Tidsets,
    count_holders,
    count_partners,
    find_holders,
    mask_of,
    prefers_bits,
    related,
    unite,
)

UNCHANGED, ADDED, DROPPED = range(3)
AFTER_CONTEXT = PASSED + 1  # The last row of the stage tallies.


class Context(NamedTuple):
    """Baskets in their normal ranges come first and weigh 1; `weights` belongs to the rest."""

    normal: int
    weights: Array
    total_weight: float
    min_weight: float  # What a rule's own baskets must weigh together.


class Sides(NamedTuple):
    """Frequent itemsets, shortest first."""

    starts: Array
    items: Array
    counts: Array
    normal_counts: Array
    weights: Array


class Pairing(NamedTuple):
    tidsets: Tidsets
    limits: Thresholds
    context: Context
    sides: Sides
    antecedents: Array
    consequents: Array
    joints: Array  # If not empty, each antecedent meets only the consequent in its own place, in this many baskets.
    forms: Array
    min_count: int
    least_positive: int  # The least count that context could lift to the threshold; likewise for negative forms.
    least_negative: int
    show_dropped: bool
    bar: Bar
    stages: Array  # If not empty, tally (rules, sum of confidence) by antecedent and stage, and emit nothing.


@helper
def _weigh(tidsets: Tidsets, context: Context, items: Array, count: int, scratch: Scratch) -> tuple[int, float]:
    """How many of the `count` baskets that hold `items` are normal, and what they all weigh."""
    unusual, weight = 0, 0.0
    if count and len(context.weights):
        if prefers_bits(tidsets, items):
            mask_of(tidsets, items, scratch.mask)
            scratch.mask[context.normal >> 6] &= -1 << (context.normal & 63)
            for index in range(context.normal >> 6, tidsets.words):
                word = scratch.mask[index]
                while word:
                    weight += context.weights[index * 64 + lowest_bit(word) - context.normal]
                    unusual += 1
                    word &= word - 1
        else:
            for basket in scratch.holders[: find_holders(tidsets, items, scratch)]:
                if basket >= context.normal:
                    weight += context.weights[basket - context.normal]
                    unusual += 1
    return count - unusual, count - unusual + weight


@slicer
def _items(sides: Sides, side: int) -> Array:
    return sides.items[sides.starts[side] : sides.starts[side + 1]]


@kernel
def weigh_sides(tidsets: Tidsets, context: Context, sides: Sides, scratch: Scratch, first: int, last: int) -> None:
    for side in range(first, last):
        items, count = _items(sides, side), sides.counts[side]
        sides.normal_counts[side], sides.weights[side] = _weigh(tidsets, context, items, count, scratch)


@inline
def _clash(tidsets: Tidsets, left: Array, right: Array) -> tuple[bool, bool]:
    """Whether the sides hold related items, and whether they share a column."""
    kin = column = False
    for item in left:
        for other in right:
            kin |= related(tidsets, item, other)
            column |= tidsets.columns[item] == tidsets.columns[other]
    return kin, column


@inline
def _tally(stages: Array, antecedent: int, form: int, stage: int, confidence: float) -> None:
    stages[antecedent, int(form != POSITIVE), stage, 0] += 1
    stages[antecedent, int(form != POSITIVE), stage, 1] += confidence


@inline
def _judge(pairing: Pairing, scratch: Scratch, sink: Sink, task: int, y: int, form: int, joint: int) -> None:
    """Take one rule through the stages, and emit or tally it."""
    tidsets, limits, context, sides = pairing.tidsets, pairing.limits, pairing.context, pairing.sides
    x, n, counting = pairing.antecedents[task], tidsets.baskets, len(pairing.stages) > 0
    k, a, b = own_counts(form, joint, sides.counts[x], sides.counts[y], n)
    mixed = form in (NOT_CONSEQUENT, NOT_ANTECEDENT)
    if k < (pairing.least_negative if mixed else pairing.least_positive) or not (counting or k * n > a * b):
        return
    if form != POSITIVE and (joint > limits.max_joint or min(sides.counts[x], sides.counts[y]) < pairing.min_count):
        return
    left, right = _items(sides, x), _items(sides, y)
    length = len(left) + len(right)
    stage = first_failure(limits, (k, a, b))
    if k * n <= a * b and stage != CONFIDENCE:
        stage = INTEREST
    if not (counting or (stage == PASSED and reaches(pairing.bar, k, a, b, n, length))):
        return
    kin, column = _clash(tidsets, left, right)
    if kin or (column and form != POSITIVE):
        return
    frequent = k >= pairing.min_count
    if counting and frequent:
        for survived in range(stage + 1):
            _tally(pairing.stages, task, form, survived, k / a)
    if stage != PASSED:
        return
    normal_joint, joint_weight = _weigh(tidsets, context, unite(left, right, scratch), joint, scratch)
    weight: float = own_counts(form, joint_weight, sides.weights[x], sides.weights[y], context.total_weight)[0]  # type: ignore[arg-type]
    weight = 2 * k - weight if mixed else weight
    kept = weight >= context.min_weight if len(context.weights) else frequent
    if counting:
        if kept:
            _tally(pairing.stages, task, form, AFTER_CONTEXT, k / a)
        return
    if not (kept or (frequent and pairing.show_dropped)):
        return
    if limits.non_redundant and redundant(
        tidsets, limits, scratch, form, left, right, (joint, sides.counts[x], sides.counts[y])
    ):
        return
    if emit_rule(sink, tidsets.codes, left, right, (k, a, b)):
        raise_bar(pairing.bar, k, a, b, n, length)
        row = sink.rows[sink.state[ROWS] - 1]
        row[FORM], row[EFFECT] = form, UNCHANGED if kept == frequent else ADDED if kept else DROPPED
        row[NORMAL_COUNT], row[NORMAL_LEFT], row[NORMAL_RIGHT] = own_counts(
            form, normal_joint, sides.normal_counts[x], sides.normal_counts[y], context.normal
        )
        sink.weights[sink.state[ROWS] - 1] = weight


@kernel
def pair_sides(pairing: Pairing, scratch: Scratch, joints: Array, sink: Sink, first: int, last: int) -> None:
    tidsets, sides, longest = pairing.tidsets, pairing.sides, len(pairing.limits.floors) - 1
    for task in range(first, last):
        if not running(sink):
            return
        left, is_listed = _items(sides, pairing.antecedents[task]), len(pairing.joints) > 0
        if not is_listed:
            count_partners(tidsets, left, sides.counts[pairing.antecedents[task]], scratch, joints)
        for y in pairing.consequents[task : task + 1] if is_listed else pairing.consequents[:]:
            size = sides.starts[y + 1] - sides.starts[y]
            if len(left) + size > longest:
                break
            joint = pairing.joints[task] if is_listed else joints[sides.items[sides.starts[y]]]
            if size > 1 and joint and not is_listed:
                joint = count_holders(tidsets, unite(left, _items(sides, y), scratch), scratch)
            for form in pairing.forms:
                _judge(pairing, scratch, sink, task, y, form, joint)
