"""The UDF behind every MINE statement."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from dbmine.errors import Error, TooLarge
from dbmine.kernels import sink
from dbmine.kernels.compiler import Array
from dbmine.miners import limits
from dbmine.miners.baskets import Baskets
from dbmine.miners.found import Found
from dbmine.miners.itemsets import mine_itemsets, suggest_support
from dbmine.miners.lists import Lists
from dbmine.miners.rules import mine_rules
from dbmine.miners.runner import Runner
from dbmine.miners.signed import STAGES, SignedMiner, context_weights
from dbmine.options import Options, resolve
from dbmine.progress import progress_bar
from dbmine.udfs import arrow, inputs
from dbmine.udfs.inputs import Part
from dbmine.watch import Watch

Fields = dict[str, Any]


def _item_lists(lists: Lists) -> pa.ListArray:
    np.add(lists.values, 1, out=lists.values)  # SQL lists count from 1.
    return arrow.lists(lists.starts, lists.values)


def _counts(found: Found, **columns: int) -> Fields:
    return {name: found.rows[:, column].astype(np.int64) for name, column in columns.items()}


def found_fields(found: Found, baskets: int) -> Fields:
    if found.has_rules:
        fields = {"antecedent": _item_lists(found.left), "consequent": _item_lists(found.right)}
        fields |= _counts(found, count=sink.COUNT, antecedent_count=sink.LEFT_COUNT, consequent_count=sink.RIGHT_COUNT)
    else:
        fields = {"items": _item_lists(found.left)} | _counts(found, count=sink.COUNT)
    return fields | {"baskets": np.full(len(found), baskets, np.int64)}


def _itemsets(part: Part, options: Options, runner: Runner) -> Fields:
    return found_fields(mine_itemsets(part.baskets, options, runner), part.baskets.size)


def _rules(part: Part, options: Options, runner: Runner) -> Fields:
    return found_fields(mine_rules(part.baskets, options, runner), part.baskets.size)


def _weights(part: Part, options: Options) -> Array:
    return np.empty(0) if part.deviations is None else context_weights(part.deviations, options.adjustment)


def _signed(part: Part, options: Options, runner: Runner, positive: bool = True) -> Fields:
    weights = _weights(part, options)
    found = SignedMiner(part.baskets, options, runner, positive, weights).rules()
    return {
        **found_fields(found, part.baskets.size),
        "form": found.rows[:, sink.FORM],
        "effect": found.rows[:, sink.EFFECT],
        "weight": found.weights,
        **_counts(
            found,
            normal_count=sink.NORMAL_COUNT,
            normal_antecedent_count=sink.NORMAL_LEFT,
            normal_consequent_count=sink.NORMAL_RIGHT,
        ),
        "normal_baskets": np.full(len(found), part.baskets.size - len(weights), np.int64),
    }


def _negative(part: Part, options: Options, runner: Runner) -> Fields:
    return _signed(part, options, runner, positive=False)


def _stages(part: Part, options: Options, runner: Runner) -> Fields:
    tallies = SignedMiner(part.baskets, options, runner, True, _weights(part, options)).stages()
    positive, negative = tallies[:, :, 0].astype(np.int64)
    rules = positive + negative
    return {
        "step": np.arange(1, len(STAGES) + 1, dtype=np.int32),
        "stage": pa.array(STAGES),
        "positive": positive,
        "negative": negative,
        "rules": rules,
        "mean_confidence": pa.array(tallies[:, :, 1].sum(axis=0) / np.maximum(rules, 1), mask=rules == 0),
    }


def _pareto(part: Part, options: Options, runner: Runner) -> Fields:
    from dbmine.miners.pareto import mine_pareto

    front = mine_pareto(part.baskets, options, runner)
    return found_fields(front.rules, part.baskets.size) | {
        "comprehensibility": front.objectives[:, 2],
        "interestingness": front.objectives[:, 3],
        "point": front.points,
        "exact": np.full(len(front.rules), front.exact),
    }


MINERS: dict[str, Callable[[Part, Options, Runner], Fields]] = {
    "itemsets": _itemsets,
    "rules": _rules,
    "negative": _negative,
    "context": _signed,
    "stages": _stages,
    "pareto": _pareto,
}


def _check_question(miner: str, options: Options, part: Part, runner: Runner) -> None:
    if miner == "pareto":
        from dbmine.miners.pareto import check_usable

        if part.baskets.size and part.name is None and len(part.baskets.holders) >= part.baskets.distinct_items:
            check_usable(part.baskets, options)
    elif not options.has_support and options.top_k is None:
        support = np.format_float_positional(suggest_support(part.baskets, runner))
        best = "" if miner == "stages" else "ask for the best few with top_k = 20, or "
        raise Error(
            f"Say how much to mine: {best}set min_support or min_count. min_support = {support} suits this data."
        )


def _why_empty(miner: str, options: Options, baskets: Baskets) -> str | None:
    """Only results that the user set no plain threshold for need explaining."""
    if options.significance is not None:
        return (
            f"No rule passed the thresholds and the significance guard (significance = {options.significance:g}):"
            f" among {baskets.size:,} baskets, chance could explain every one. Try more baskets, coarser items or"
            " fewer constraints, or turn the guard off with significance = NULL."
        )
    if miner == "pareto":
        return "The Pareto front is empty: no rule meets the thresholds and constraints. Try loosening them."
    return None


def _mine_part(miner: str, options: Options, part: Part, room: int, runner: Runner) -> pa.StructArray:
    try:
        fields = MINERS[miner](part, options, runner)
        size = len(next(iter(fields.values())))
        if size > room:
            raise TooLarge(limits.too_many(options, "itemsets" if miner == "itemsets" else "rules"))
    except TooLarge as error:
        if part.name is None:
            raise
        raise TooLarge(
            f"At the group {part.name}, of {part.baskets.size:,} baskets: {error} min_support is a share of each"
            " group, so in a small one it may mean a single basket; min_count sets a floor for all."
        ) from None
    return arrow.rows({"part": np.full(size, part.number, np.int32)} | fields)


def mine(
    watch: Watch,
    miner_name: pa.Scalar,
    given: pa.Scalar,
    threads: pa.Scalar,
    state: pa.StructScalar,
    items: pa.StructScalar,
    labels: pa.StructScalar,
    holders: pa.StructScalar,
    selection: pa.Scalar,
) -> pa.StructArray:
    miner = miner_name.as_py()
    options, extent = resolve(miner, json.loads(given.as_py())), inputs.read_state(state)
    with progress_bar("Mining") as report:
        runner = Runner(threads.as_py(), report)
        baskets, places = inputs.read_baskets(items, holders, extent)
        baskets = inputs.constrain(baskets, options, labels, places)
        results: list[pa.StructArray] = []
        room = options.max_results
        for part in inputs.read_parts(baskets, selection, extent, runner):
            _check_question(miner, options, part if part.name is None else Part(baskets, name=part.name), runner)
            results.append(_mine_part(miner, options, part, room, runner))
            room -= len(results[-1])
    if not results:
        return pa.array([], pa.null())
    if room == options.max_results and (
        reason := _why_empty(miner, options, part.baskets if len(results) == 1 else baskets)
    ):
        watch.notices.append(reason)
    return results[0] if len(results) == 1 else pa.concat_arrays(results)
