"""Context rules: judged on the normal baskets alone, or with support weighed as in CARM."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from dbmine.kernels.compiler import Array
from dbmine.kernels.guard import APART, TOGETHER
from dbmine.kernels.listed import find_failures
from dbmine.kernels.signed import ADDED, AFTER_CONTEXT, DROPPED, UNCHANGED
from dbmine.kernels.sink import COUNT, EFFECT, FORM, LEFT_COUNT, NORMAL_COUNT, NORMAL_LEFT, NORMAL_RIGHT, RIGHT_COUNT
from dbmine.kernels.thresholds import (
    INTEREST,
    NOT_ANTECEDENT,
    NOT_CONSEQUENT,
    PASSED,
    POSITIVE,
    SIGNIFICANCE,
    own_counts,
)
from dbmine.miners.declaration import Columns
from dbmine.miners.options import Options
from dbmine.miners.search import limits
from dbmine.miners.search.baskets import Baskets
from dbmine.miners.search.found import Found, named_chunks
from dbmine.miners.search.guard import Guard
from dbmine.miners.search.listed import Listed, genes_of
from dbmine.miners.search.runner import Runner
from dbmine.miners.search.signed import SignedMiner
from dbmine.miners.search.tidsets import make_tidsets, ranks

STAGES = ("support", "confidence", "interest", "cpir", "significance", "context")
SUPPORT = -1  # The stage before those of kernels.thresholds.
COUNTS, NORMAL_COUNTS = [COUNT, LEFT_COUNT, RIGHT_COUNT], [NORMAL_COUNT, NORMAL_LEFT, NORMAL_RIGHT]


def _retest(rules: Found, miner: SignedMiner) -> tuple[Array, Array]:
    """On the miner's baskets: each rule's counts as it is stated, and the first stage that it fails, or PASSED."""
    baskets, options, thresholds, size = miner.baskets, miner.options, miner.thresholds, miner.baskets.size
    used = np.zeros(len(baskets.holders), bool)
    used[rules.left_items] = used[rules.right_items] = True
    tidsets = make_tidsets(baskets, used, miner.runner, searching=False, counting=True)
    listed = Listed.counted(tidsets, genes_of(rules, ranks(tidsets.codes, len(used))), miner.runner)
    forms, counts, failures = rules.rows[:, FORM], np.empty_like(listed.counts), np.empty(len(rules), np.int64)
    for form in miner.forms:
        joints, lefts, rights = listed.counts[forms == form].T
        counts[forms == form] = np.column_stack(own_counts(form, joints, lefts, rights, size))
    find_failures(thresholds, counts, failures)
    k, a, b = counts.T
    failures[k * size <= a * b] = INTEREST
    joint, floor = listed.counts[:, 0], limits.min_count(options, size)
    sides_fail = (listed.counts[:, 1:].min(axis=1) < floor) | (joint > thresholds.max_joint)
    failures[(k < floor) | (sides_fail & (forms != POSITIVE))] = SUPPORT
    if options.significance and (failures == PASSED).any():
        guard, is_apart = (
            Guard(baskets, tidsets, miner.levels, miner.runner),
            np.isin(forms, (NOT_CONSEQUENT, NOT_ANTECEDENT)),
        )
        for sign, claims in ((TOGETHER, ~is_apart), (APART, is_apart)):
            rows = np.flatnonzero(claims & (failures == PASSED))
            failures[rows[~guard.passes(listed.genes[rows], sign)]] = SIGNIFICANCE
    return counts, failures


def _normal_miner(whole: SignedMiner) -> SignedMiner:
    baskets, runner = whole.baskets, whole.runner
    if baskets.deviations is None:
        return whole
    normal = np.flatnonzero(~baskets.deviations.any(axis=1))
    if baskets.size and not len(normal):
        runner.obstacles.append(
            f"None of the {baskets.size:,} baskets meets the conditions in CONTEXT, so no rule holds."
        )
    return replace(whole, baskets=baskets.subset(normal, baskets.rows(runner), runner))


def _on_normal_baskets(whole: SignedMiner) -> list[Columns]:
    normal = _normal_miner(whole)
    kept = Found.concatenate(normal.rules())
    if normal is not whole and len(kept):
        kept.rows[:, COUNTS], failures = _retest(kept, whole)
        kept.rows[:, EFFECT] = np.where(failures == PASSED, UNCHANGED, ADDED)
    results = [kept.named(whole.baskets.size) | {"failed_test": pa.nulls(len(kept), pa.string())}]
    if normal is not whole and whole.options.show_dropped and len(overall := Found.concatenate(whole.rules())):
        overall.rows[:, NORMAL_COUNTS], failures = _retest(overall, normal)
        overall.rows[:, EFFECT], dropped = DROPPED, np.flatnonzero(failures != PASSED)
        failed = pa.array(STAGES).take(failures[dropped] - SUPPORT)
        results.append(overall.take(dropped).named(whole.baskets.size) | {"failed_test": failed})
    size = int(normal.baskets.size)
    return [
        columns
        | {
            "normal_baskets": size,
            "adjusted_support": pa.array(columns["normal_count"] / (size or np.nan), from_pandas=True),
        }
        for columns in results
    ]


def mine_context(baskets: Baskets, options: Options, runner: Runner) -> list[Columns]:
    miner = SignedMiner(baskets, options, runner, positive=True)
    if options.adjustment == "normal":
        return _on_normal_baskets(miner)
    normal = baskets.size if baskets.deviations is None else int((~baskets.deviations.any(axis=1)).sum())
    return [
        columns
        | {
            "normal_baskets": int(normal),
            "adjusted_support": np.minimum(columns["weight"] / max(baskets.size, 1), 1),
            "failed_test": pa.array([None, "support"]).take((columns["effect"] == DROPPED).astype(np.int8)),
        }
        for columns in named_chunks(miner.rules(), baskets.size, runner)
    ]


def mine_stages(baskets: Baskets, options: Options, runner: Runner) -> list[Columns]:
    miner = SignedMiner(baskets, options, runner, positive=True)
    tallies = miner.stages()
    if options.adjustment == "normal" and baskets.deviations is not None:
        tallies[:, AFTER_CONTEXT] = _normal_miner(miner).stages()[:, AFTER_CONTEXT]
    positive, negative = tallies[:, :, 0].astype(np.int64)
    steps = {"step": np.arange(1, len(STAGES) + 1, dtype=np.int32), "stage": list(STAGES)}
    return [steps | {"positive": positive, "negative": negative, "total": tallies[:, :, 1].sum(axis=0)}]
