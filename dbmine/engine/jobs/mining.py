"""The job behind every question: load the baskets, and run the miner on each group."""

import json

import numpy as np
import pyarrow as pa

from dbmine.engine.jobs import loading
from dbmine.engine.jobs.inputs import Inputs
from dbmine.errors import Error, TooLarge
from dbmine.miners import MINERS, Miner
from dbmine.miners.options import Options
from dbmine.miners.search import limits
from dbmine.miners.search.baskets import Baskets
from dbmine.miners.search.itemsets import suggest_support
from dbmine.miners.search.runner import Runner
from dbmine.runtime import arrow
from dbmine.runtime.progress import progress_bar


def _how_much(miner: Miner, baskets: Baskets, runner: Runner) -> Error:
    best = "ask for the best few with top_k = 20, or " if "top_k" in miner.defaults else ""
    support = np.format_float_positional(suggest_support(baskets, runner)) if baskets.size else None
    suits = f" min_support = {support} suits this data." if support else ""
    return Error(f"Say how much to mine: {best}set min_support or min_count.{suits}")


def _why_empty(miner: Miner, options: Options) -> str | None:
    """Only results that the user set no plain threshold for need explaining."""
    if options.significance is not None:
        return (
            f"No rule passed the thresholds and the guard against chance (significance = {options.significance:g})."
            " Try more baskets, coarser items or fewer constraints, or turn the guard off with significance = NULL."
        )
    if not miner.needs_support:
        return "No rule meets the thresholds and constraints. Try loosening them."
    return None


def as_rows(miner: Miner, columns: dict[str, object], part: int = 1) -> pa.StructArray:
    return arrow.rows({"part": part} | {name: columns[name] for name in miner.fields})


def answer(inputs: Inputs) -> list[pa.StructArray]:
    """The miner's rows, in chunks, with items counted from 0."""
    miner, runner = MINERS[inputs.facts["miner"]], inputs.runner
    options = miner.resolve(json.loads(inputs.facts["options"]))
    results: list[pa.StructArray] = []
    room = options.max_results
    with progress_bar("Mining") as runner.report:
        groups = loading.load(inputs, options)
        for number, baskets in enumerate(groups.each(runner), 1):
            if miner.needs_support and not options.has_support and options.top_k is None:
                raise _how_much(miner, groups.whole if baskets.group else baskets, runner)
            try:
                chunks = [as_rows(miner, columns, number) for columns in miner.search(baskets, options, runner)]
                if (room := room - sum(map(len, chunks))) < 0:
                    raise TooLarge(limits.too_many(options, miner.noun))
            except TooLarge as error:
                if baskets.group is None:
                    raise
                raise TooLarge(
                    f"At the group {baskets.group}, of {baskets.size:,} baskets: {error} min_support is a share of each"
                    " group, so in a small one it may mean a single basket; min_count sets a floor for all."
                ) from None
            results += filter(len, chunks)
    if not results and (reason := _why_empty(miner, options)):
        inputs.listener.notices.append(reason)
    return results


def count_from_one(rows: pa.StructArray) -> pa.StructArray:
    """Shift the item numbers in place, for SQL to index a list with."""
    for field in rows.flatten():
        if isinstance(field, pa.ListArray) and len(rows):
            numbers = np.frombuffer(field.values.buffers()[1], np.int32)
            numbers += 1
    return rows


def mine(inputs: Inputs) -> pa.Array:
    chunks = inputs.runner.map(count_from_one, answer(inputs)) or [pa.nulls(0)]
    return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)


def hand_over(inputs: Inputs) -> pa.Array:
    inputs.listener.inputs = inputs
    return pa.nulls(0)
