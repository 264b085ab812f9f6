"""The UDF behind every MINE statement."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from dbmine.errors import Error, TooLarge
from dbmine.kernels import sink
from dbmine.kernels.compiler import Array
from dbmine.miners import limits
from dbmine.miners.found import Found
from dbmine.miners.itemsets import mine_itemsets, suggest_support
from dbmine.miners.rules import mine_rules
from dbmine.miners.runner import Runner
from dbmine.miners.signed import STAGES, SignedMiner, context_weights
from dbmine.options import Options, resolve
from dbmine.progress import progress_bar
from dbmine.udfs import arrow, inputs
from dbmine.udfs.inputs import Part
from dbmine.watch import Watch

Fields = dict[str, Any]

ROW_GROUP = 122_880


def _item_lists(found: Found, sizes: int, items: Array) -> pa.ListArray:
    starts = np.zeros(len(found) + 1, np.int32)
    np.cumsum(found.rows[:, sizes], out=starts[1:])
    return pa.ListArray.from_arrays(starts, items)


def _columns(found: Found, **columns: int) -> Fields:
    return {name: np.ascontiguousarray(found.rows[:, column]) for name, column in columns.items()}


def found_fields(found: Found, baskets: int) -> Fields:
    left = _item_lists(found, sink.LEFT_SIZE, found.left_items)
    if found.has_rules:
        fields = {"antecedent": left, "consequent": _item_lists(found, sink.RIGHT_SIZE, found.right_items)}
        fields |= _columns(found, count=sink.COUNT, antecedent_count=sink.LEFT_COUNT, consequent_count=sink.RIGHT_COUNT)
    else:
        fields = {"items": left} | _columns(found, count=sink.COUNT)
    return fields | {"baskets": arrow.constant(baskets, len(found))}


def _itemsets(part: Part, options: Options, runner: Runner) -> list[Fields]:
    return runner.map(partial(found_fields, baskets=part.baskets.size), mine_itemsets(part.baskets, options, runner))


def _rules(part: Part, options: Options, runner: Runner) -> list[Fields]:
    return runner.map(partial(found_fields, baskets=part.baskets.size), mine_rules(part.baskets, options, runner))


def _weights(part: Part, options: Options) -> Array:
    return np.empty(0) if part.deviations is None else context_weights(part.deviations, options.adjustment)


def _signed(part: Part, options: Options, runner: Runner, positive: bool = True) -> list[Fields]:
    weights = _weights(part, options)
    normal = {"count": sink.NORMAL_COUNT, "antecedent_count": sink.NORMAL_LEFT, "consequent_count": sink.NORMAL_RIGHT}
    return [
        {
            **found_fields(found, part.baskets.size),
            **_columns(found, form=sink.FORM, effect=sink.EFFECT),
            "weight": found.weights,
            **_columns(found, **{f"normal_{name}": column for name, column in normal.items()}),
            "normal_baskets": arrow.constant(part.baskets.size - len(weights), len(found)),
        }
        for found in SignedMiner(part.baskets, options, runner, positive, weights).rules()
    ]


def _negative(part: Part, options: Options, runner: Runner) -> list[Fields]:
    return _signed(part, options, runner, positive=False)


def _stages(part: Part, options: Options, runner: Runner) -> list[Fields]:
    tallies = SignedMiner(part.baskets, options, runner, True, _weights(part, options)).stages()
    positive, negative = tallies[:, :, 0].astype(np.int64)
    rules = positive + negative
    fields = {
        "step": np.arange(1, len(STAGES) + 1, dtype=np.int32),
        "stage": pa.array(STAGES),
        "positive": positive,
        "negative": negative,
        "rules": rules,
        "mean_confidence": pa.array(tallies[:, :, 1].sum(axis=0) / np.maximum(rules, 1), mask=rules == 0),
    }
    return [fields]


def _pareto(part: Part, options: Options, runner: Runner) -> list[Fields]:
    from dbmine.miners.pareto import mine_pareto

    front = mine_pareto(part.baskets, options, runner)
    fields = found_fields(front.rules, part.baskets.size) | {
        "comprehensibility": front.objectives[:, 2],
        "interestingness": front.objectives[:, 3],
        "point": front.points,
        "exact": np.full(len(front.rules), front.exact),
    }
    return [fields]


MINERS: dict[str, Callable[[Part, Options, Runner], list[Fields]]] = {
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
        best = "" if miner == "stages" else "ask for the best few with top_k = 20, or "
        support = np.format_float_positional(suggest_support(part.baskets, runner)) if part.baskets.size else None
        suits = f" min_support = {support} suits this data." if support else ""
        raise Error(f"Say how much to mine: {best}set min_support or min_count.{suits}")


def _why_empty(miner: str, options: Options) -> str | None:
    """Only results that the user set no plain threshold for need explaining."""
    if options.significance is not None:
        return (
            f"No rule passed the thresholds and the guard against chance (significance = {options.significance:g})."
            " Try more baskets, coarser items or fewer constraints, or turn the guard off with significance = NULL."
        )
    if miner == "pareto":
        return "The Pareto front is empty: no rule meets the thresholds and constraints. Try loosening them."
    return None


def as_rows(fields: Fields, part: int = 1) -> pa.StructArray:
    return arrow.rows({"part": arrow.constant(part, len(next(iter(fields.values()))))} | fields)


def _mine_part(miner: str, options: Options, part: Part, room: int, runner: Runner) -> list[pa.StructArray]:
    try:
        chunks = [as_rows(fields, part.number) for fields in MINERS[miner](part, options, runner)]
        if sum(map(len, chunks)) > room:
            raise TooLarge(limits.too_many(options, "itemsets" if miner == "itemsets" else "rules"))
    except TooLarge as error:
        if part.name is None:
            raise
        raise TooLarge(
            f"At the group {part.name}, of {part.baskets.size:,} baskets: {error} min_support is a share of each"
            " group, so in a small one it may mean a single basket; min_count sets a floor for all."
        ) from None
    return chunks


def _mine(
    watch: Watch,
    miner_name: pa.Scalar,
    given: pa.Scalar,
    threads: pa.Scalar,
    state: pa.StructScalar,
    items: pa.StructScalar,
    labels: pa.StructScalar,
    holders: pa.StructScalar,
    selection: pa.Scalar,
) -> tuple[list[pa.StructArray], Runner]:
    miner = miner_name.as_py()
    options, extent = resolve(miner, json.loads(given.as_py())), inputs.read_state(state)
    with progress_bar("Mining") as report:
        runner = Runner(threads.as_py(), report)
        baskets, places = inputs.read_baskets(items, holders, extent, runner)
        baskets = inputs.constrain(baskets, options, labels, places)
        results: list[pa.StructArray] = []
        room = options.max_results
        for part in inputs.read_parts(baskets, selection, extent, runner):
            _check_question(miner, options, part if part.name is None else Part(baskets, name=part.name), runner)
            chunks = _mine_part(miner, options, part, room, runner)
            results += filter(len, chunks)
            room -= sum(map(len, chunks))
    if not results and (reason := _why_empty(miner, options)):
        watch.notices.append(reason)
    return results, runner


def mine(watch: Watch, *arguments: pa.Scalar) -> pa.Array:
    chunks, runner = _mine(watch, *arguments)
    chunks = runner.map(arrow.count_from_one, chunks) or [pa.nulls(0)]
    return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)


def row_groups(chunks: list[pa.StructArray], runner: Runner) -> list[pa.StructArray]:
    """DuckDB stores whole row groups as they come, and would copy anything smaller together on one thread."""
    if not chunks:
        return []
    rows = pa.chunked_array(chunks)
    groups = [rows.slice(first, ROW_GROUP).chunks for first in range(0, len(rows), ROW_GROUP)]
    return runner.map(pa.concat_arrays, groups) if len(chunks) > 1 or len(groups) > 1 else chunks


def hand_over(watch: Watch, *arguments: pa.Scalar) -> pa.Array:
    watch.mined = row_groups(*_mine(watch, *arguments))
    return pa.nulls(0)
