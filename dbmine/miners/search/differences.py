"""Pairs whose association is stronger or weaker in one group than in the rest."""

import math
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

from dbmine.errors import TooLarge
from dbmine.kernels.compiler import Array
from dbmine.kernels.differences import Comparison, propose_differences, weigh_differences
from dbmine.kernels.extensions import clashes
from dbmine.kernels.guard import APART
from dbmine.kernels.tidsets import ANTECEDENT, CONSEQUENT, Tidsets
from dbmine.miners.declaration import Columns
from dbmine.miners.options import Options
from dbmine.miners.search import limits
from dbmine.miners.search.baskets import Baskets
from dbmine.miners.search.findings import named_by_constraints
from dbmine.miners.search.guard import Guard, least_count, needed_evidence
from dbmine.miners.search.guarded import make_tallies
from dbmine.miners.search.listed import Listed
from dbmine.miners.search.lists import offsets
from dbmine.miners.search.runner import Runner, Work
from dbmine.miners.search.strata import make_room
from dbmine.miners.search.tidsets import entry_count, make_tidsets

MOST_COUNTS = 200_000_000  # Of each usable item in each group.


def _comparison(baskets: Baskets, groups: Array, options: Options, runner: Runner) -> tuple[Comparison, Guard]:
    count = int(groups[-1]) + 1
    # With two groups, each one's difference is the other's.
    levels = needed_evidence(replace(options, max_length=2), baskets.distinct_items, forms=count if count > 2 else 1)
    floor = max(least_count(levels[2], baskets.size), options.min_count or 1)
    tidsets = make_tidsets(baskets, (baskets.counts >= floor) & (baskets.roles > 0), runner, with_rows=True)
    if count * len(tidsets.counts) > MOST_COUNTS:
        raise TooLarge(
            f"{count:,} groups by {len(tidsets.counts):,} items are too many to compare."
            " Use fewer groups, or set min_count."
        )
    given = 0 if baskets.strata is None else baskets.strata
    guard = Guard(
        replace(baskets, strata=groups.astype(np.int64) * (np.max(given) + 1) + given), tidsets, levels, runner
    )
    starts, holders = offsets(np.bincount(groups)), baskets.holders.take(tidsets.codes)
    counts = np.bincount(
        groups[holders.values].astype(np.int64) * len(holders) + holders.owners, minlength=count * len(holders)
    )
    firsts = guard.strata.firsts
    least_cells = np.minimum.reduceat(guard.strata.cell_of, starts[:-1])
    cells = np.append(firsts[np.searchsorted(firsts, least_cells, side="right") - 1], firsts[-1])
    return Comparison(
        tidsets, guard.strata, starts, cells, counts.reshape(count, -1), float(levels[2]), int(floor)
    ), guard


def _allowed(tidsets: Tidsets, restated: Array, candidates: Array) -> Array:
    return np.array(
        [not clashes(tidsets, restated, APART, item, other) for item, other, _ in candidates.tolist()], bool
    )


def _page(pairs: Array, parts: Array, exempt: Array, options: Options) -> list[int]:
    """The places of each group's first few pairs, with no item too often."""
    chosen, sizes, mentions = [], Counter[int](), Counter[tuple[int, int]]()
    for place, (part, items) in enumerate(zip(parts.tolist(), pairs.tolist(), strict=True)):
        counted = [(part, item) for item in items if not exempt[item]]
        if sizes[part] < (options.top_k or 0) and all(
            mentions[key] < (options.max_per_item or math.inf) for key in counted
        ):
            chosen.append(place)
            sizes[part] += 1
            mentions.update(counted)
    return chosen


def mine_differences(baskets: Baskets, options: Options, runner: Runner) -> list[Columns]:
    if baskets.groups is None or baskets.size == 0 or baskets.distinct_items < 2:
        return []
    comparison, guard = _comparison(baskets, baskets.groups, options, runner)
    tidsets = comparison.tidsets
    propose = partial(propose_differences, comparison)
    work = Work(
        "comparing groups",
        lambda: partial(propose, np.zeros(len(tidsets.counts), np.int32), make_tallies(tidsets, 0)),
        len(tidsets.counts),
        entry_count(tidsets),
    )
    pieces = runner.collect(work, 3, limits.search_budget(options))
    candidates = np.concatenate([np.empty((0, 3), np.int32), *(piece[0] for piece in pieces)])
    results = np.zeros((len(candidates), 5))
    weigh = partial(weigh_differences, comparison, candidates, results)
    runner.each(lambda: partial(weigh, make_room(tidsets, guard.strata, 2)), len(candidates), 5000 * len(candidates))
    passing = np.flatnonzero(np.abs(results[:, 4]) > comparison.level)
    passing = passing[_allowed(tidsets, guard.restated, candidates[passing])]
    candidates, results = candidates[passing], results[passing]
    # The rarer item leads, unless the constraints allow only the other way round.
    rarer, commoner, parts = (candidates[:, column] for column in range(3))
    forward = (tidsets.roles[rarer] & ANTECEDENT > 0) & (tidsets.roles[commoner] & CONSEQUENT > 0)
    left, right = np.where(forward, rarer, commoner), np.where(forward, commoner, rarer)
    counts = np.column_stack([results[:, 0], comparison.counts[parts, left], comparison.counts[parts, right]]).astype(
        np.int64
    )
    rules = Listed(np.sort(np.column_stack([2 * left, 2 * right + 1])), counts, results[:, 4])
    wanted = (tidsets.roles[left] & ANTECEDENT > 0) & (tidsets.roles[right] & CONSEQUENT > 0)
    wanted &= _meets_thresholds(rules, parts, comparison, options)
    order = np.flatnonzero(wanted)[
        np.lexsort(
            [tidsets.codes[right[wanted]], tidsets.codes[left[wanted]], -np.abs(results[wanted, 4]), parts[wanted]]
        )
    ]
    if options.top_k:
        order = order[
            _page(np.column_stack([left, right])[order], parts[order], named_by_constraints(tidsets, options), options)
        ]
    fields = ("expected_count", "others_count", "others_expected", "signed_evidence")
    columns = rules[order].found(tidsets.codes).named(0) | dict(zip(fields, results[order, 1:].T, strict=True))
    return [columns | {"part": parts[order] + 1}]


def _meets_thresholds(rules: Listed, parts: Array, comparison: Comparison, options: Options) -> Array:
    """In the group or in the rest, since an association that has faded is a difference too."""
    meets, whole = np.zeros(len(rules), bool), Listed.counted(comparison.tidsets, rules.genes, Runner())
    for part in np.unique(parts):
        rows, size = np.flatnonzero(parts == part), int(np.diff(comparison.group_starts)[part])
        others = replace(rules[rows], counts=whole.counts[rows] - rules.counts[rows])
        for side, baskets in ((rules[rows], size), (others, comparison.tidsets.baskets - size)):
            meets[rows] |= side.meet(comparison.tidsets, limits.make_thresholds(options, baskets, 2))
    return meets
