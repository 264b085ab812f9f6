"""The job behind every question: load the baskets, and run the miner on each group."""

import json
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import partial

import numpy as np
import pyarrow as pa

from dbmine.engine.jobs import loading
from dbmine.engine.jobs.inputs import Inputs
from dbmine.errors import Error, TooLarge
from dbmine.miners import MINERS, Miner
from dbmine.miners.options import CONSTRAINTS, OPTIONS, Options
from dbmine.miners.search import limits
from dbmine.miners.search.baskets import Baskets, Groups
from dbmine.miners.search.grouping import in_group, mine_each
from dbmine.miners.search.itemsets import suggest_support
from dbmine.miners.search.pooling import can_pool, mine_pooled
from dbmine.miners.search.runner import Runner
from dbmine.runtime import arrow
from dbmine.runtime.progress import progress_bar
from dbmine.runtime.sqltext import show_name

UNTESTED = " MINE RULES with significance = NULL lists rules untested."
MOST_NOTICES = 3  # Each of many groups may have its own.


def _how_much(miner: Miner, baskets: Baskets, runner: Runner) -> Error:
    best = "ask for the best few with top_k = 20, or " if "top_k" in miner.defaults else ""
    support = np.format_float_positional(suggest_support(baskets, runner)) if baskets.size else None
    suits = f" min_support = {support} suits this data." if support else ""
    return Error(f"Say how much to mine: {best}set min_support or min_count.{suits}")


def _why_empty(miner: Miner, options: Options, baskets: int) -> str | None:
    """Only results that the user set no plain threshold for need explaining."""
    if options.significance is not None:
        narrowed = any(
            getattr(options, name) is not None for name in OPTIONS if name.startswith("min_") or name in CONSTRAINTS
        )
        return (
            f"In {baskets:,} baskets, nothing{' within the thresholds and constraints' * narrowed} passed the guard"
            f" against chance (significance = {options.significance:g}). More baskets or coarser items would give it"
            f" more to go on.{UNTESTED}"
        )
    if not miner.needs_support:
        return f"In {baskets:,} baskets, no rule meets the thresholds and constraints. Try loosening them."
    return None


def _notices(inputs: Inputs, loaded: loading.Loaded, why_empty: Callable[[int], str | None] | None) -> list[str]:
    """`why_empty` is given when there is no row."""
    groups, constraints, places = loaded
    size = groups.whole.size if groups.members is None else len(groups.members.values)
    notices = []
    if skipped := inputs.facts["state"].get("skipped_rows"):
        notices.append(f"Skipped {skipped:,} {'row' if skipped == 1 else 'rows'} with no basket key.")
    if size == 0:
        condition = inputs.facts["filter"]
        return [
            *notices,
            f"No basket meets the condition {condition}." if condition else "There are no baskets to mine.",
        ]
    counts = groups.whole.counts
    if groups.members is not None and constraints.named:
        counts = groups.whole.rows(inputs.runner).take(groups.members.values).tally(len(counts))
    present = np.append(counts > 0, True)[places]
    notices += constraints.notices(present)
    if why_empty and (side := constraints.empty_side(present)):
        notices.append(f"There is no rule, because {side} allows none of the items in these {size:,} baskets.")
    elif why_empty and (reason := why_empty(size)):
        notices.append(reason)
    return notices


def as_rows(miner: Miner, columns: dict[str, object], part: int = 1) -> pa.StructArray:
    return arrow.rows({"part": columns.get("part", part)} | {name: columns[name] for name in miner.fields})


def _mine_pooled(miner: Miner, groups: Groups, options: Options, runner: Runner) -> list[pa.StructArray] | None:
    """None if the result is too large, since mining group by group can then say where."""
    results, room = [], options.max_results
    with suppress(TooLarge):
        for columns in mine_pooled(miner, groups, options, runner):
            results.append(as_rows(miner, columns))
            if (room := room - len(results[-1])) < 0:
                return None
        return list(filter(len, results))
    return None


def _mine_each(miner: Miner, groups: Groups, options: Options, runner: Runner) -> list[pa.StructArray]:
    results: list[pa.StructArray] = []
    room = options.max_results
    if miner.needs_support and not options.has_support and options.top_k is None and groups.names:
        raise _how_much(miner, groups.whole if groups.names[0] else next(groups.each(runner)), runner)
    for number, found in enumerate(mine_each(miner, groups, options, runner)):
        chunks = [as_rows(miner, columns, number + 1) for columns in found]
        if (room := room - sum(map(len, chunks))) < 0:
            name = None if miner.compares_groups else groups.names[number]
            size = len(groups.members[number]) if groups.members else groups.whole.size
            raise in_group(limits.too_many(options, miner.noun), name, size)
        results += filter(len, chunks)
    return results


def answer(inputs: Inputs, index: loading.LoadedIndex) -> list[pa.StructArray]:
    """The miner's rows, in chunks, with items counted from 0."""
    miner, runner = MINERS[inputs.facts["miner"]], inputs.runner
    given = json.loads(inputs.facts["options"])
    given |= {name: json.loads(given[name], parse_float=Decimal) for name in CONSTRAINTS if given.get(name)}
    options = miner.resolve(given, has_strata="strata" in inputs.tables)
    with progress_bar("Mining") as runner.report:
        loaded = loading.load(inputs, options, index)
        pooled = (
            _mine_pooled(miner, loaded.groups, options, runner) if can_pool(miner, loaded.groups, options) else None
        )
        results = _mine_each(miner, loaded.groups, options, runner) if pooled is None else pooled
    inputs.listener.notices += list(dict.fromkeys(runner.obstacles + runner.notices))[:MOST_NOTICES]
    why_empty = None if results or runner.obstacles else partial(_why_empty, miner, options)
    inputs.listener.notices += _notices(inputs, loaded, why_empty)
    return results


def is_items(column: pa.Array) -> bool:
    return column.type == pa.list_(pa.int32())


def count_from_one(rows: pa.StructArray) -> pa.StructArray:
    """Shift the item numbers in place, for SQL to index a list with."""
    for field in rows.flatten():
        if is_items(field) and len(field.values):
            numbers = np.frombuffer(field.values.buffers()[1], np.int32)
            numbers += 1
    return rows


def _index_for(inputs: Inputs) -> loading.LoadedIndex:
    """A function's query numbers the items that reach `least`, so a kept index serves only if it has just those."""
    listener, extent, key = inputs.listener, loading.read_state(inputs), inputs.facts["state"].get("contents")
    if "holders" not in inputs.tables:
        if key not in listener.loaded:
            raise Error(f"Another connection changed the index {show_name(extent.name)} as this began. Ask again.")
        return listener.loaded[key]
    kept = listener.cache and listener.cache.find(key)
    is_same = kept and max(kept.least, 0) == max(inputs.facts["least"], 0)
    return kept if is_same else loading.LoadedIndex.read(inputs, extent)


def mine(inputs: Inputs) -> pa.Array:
    index = _index_for(inputs)
    chunks = inputs.runner.map(count_from_one, answer(inputs, index)) or [pa.nulls(0)]
    if inputs.listener.cache:
        inputs.listener.cache.keep(inputs.facts["state"].get("contents"), index)
    return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)


def hand_over(inputs: Inputs) -> pa.Array:
    inputs.listener.inputs = inputs
    return pa.nulls(0)
