"""The job behind every question: load the baskets, and run the miner on each group."""

import json
from contextlib import closing, suppress
from decimal import Decimal
from itertools import chain

import numpy as np
import pyarrow as pa

from dbmine.engine.jobs import loading, notices
from dbmine.engine.jobs.inputs import Inputs
from dbmine.engine.jobs.loaded import LoadedIndex, choose
from dbmine.errors import Error, TooLarge
from dbmine.miners import MINERS, Miner
from dbmine.miners.options import CONSTRAINTS, Options
from dbmine.miners.search import limits
from dbmine.miners.search.baskets import Groups
from dbmine.miners.search.grouping import in_group, mine_each
from dbmine.miners.search.pooling import can_pool, mine_pooled
from dbmine.miners.search.runner import Runner
from dbmine.runtime import arrow
from dbmine.runtime.progress import progress_bar
from dbmine.runtime.sqltext import show_name


def as_rows(miner: Miner, columns: dict[str, object], part: int = 1) -> pa.StructArray:
    return arrow.rows({"part": columns.get("part", part)} | {name: columns[name] for name in miner.fields})


def _mine_pooled(miner: Miner, groups: Groups, options: Options, runner: Runner) -> list[pa.StructArray] | None:
    """None if the result is too large, since mining group by group can then say where."""
    results, room = [], options.max_results
    with suppress(TooLarge), closing(mine_pooled(miner, groups, options, runner)) as mined:
        for columns in chain.from_iterable(mined):
            results.append(as_rows(miner, columns))
            if (room := room - len(results[-1])) < 0:
                return None
        return list(filter(len, results))
    return None


def _mine_each(miner: Miner, groups: Groups, options: Options, runner: Runner) -> list[pa.StructArray]:
    results: list[pa.StructArray] = []
    room, empty = options.max_results, []
    if miner.needs_support and not options.has_support and options.top_k is None and groups.names:
        has_per = groups.names[0] is not None  # One group would say little about the rest.
        raise notices.how_much(miner, groups.whole if has_per else groups.together(runner), runner)
    with closing(mine_each(miner, groups, options, runner)) as mined:
        for number, found in enumerate(mined):
            chunks = [as_rows(miner, columns, number + 1) for columns in found]
            if (room := room - sum(map(len, chunks))) < 0:
                name = None if miner.compares_groups else groups.names[number]
                size = len(groups.members[number]) if groups.members else groups.whole.size
                raise in_group(limits.too_many(options, miner.noun), name, size)
            results += filter(len, chunks)
            if not any(map(len, chunks)):
                empty.append(groups.names[number])
    if results and empty and options.significance is not None:
        runner.notices.insert(0, notices.for_empty_groups(empty, len(groups.names)))
    return results


def answer(inputs: Inputs, index: LoadedIndex) -> list[pa.StructArray]:
    """The miner's rows, in chunks, with items counted from 0."""
    miner, runner = MINERS[inputs.facts["miner"]], inputs.runner
    given = json.loads(inputs.facts["options"])
    given |= {name: json.loads(given[name], parse_float=Decimal) for name in CONSTRAINTS if given.get(name)}
    options = miner.resolve(given, has_strata="strata" in inputs.tables)
    with progress_bar("Mining") as runner.report:
        chosen = choose(inputs, options, index)
        groups = chosen.groups
        pooled = _mine_pooled(miner, groups, options, runner) if can_pool(miner, groups, options) else None
        results = _mine_each(miner, groups, options, runner) if pooled is None else pooled
    inputs.listener.notices += notices.for_result(inputs, chosen, miner, options, is_empty=not results)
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


def _index_for(inputs: Inputs) -> LoadedIndex:
    """A function's query numbers the items that reach `least`, so a kept index serves only if it has just those."""
    listener, extent, key = inputs.listener, loading.read_state(inputs), inputs.facts["state"].get("contents")
    if "holders" not in inputs.tables:
        if key not in listener.loaded:
            raise Error(f"Another connection changed the index {show_name(extent.name)} as this began. Ask again.")
        return listener.loaded[key]
    kept = listener.cache and listener.cache.find(key)
    is_same = kept and max(kept.least, 0) == max(inputs.facts["least"], 0)
    return kept if is_same else LoadedIndex.read(inputs, extent)


def mine(inputs: Inputs) -> pa.Array:
    index = _index_for(inputs)
    chunks = inputs.runner.map(count_from_one, answer(inputs, index)) or [pa.nulls(0)]
    if inputs.listener.cache:
        inputs.listener.cache.keep(inputs.facts["state"].get("contents"), index)
    return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)


def hand_over(inputs: Inputs) -> pa.Array:
    inputs.listener.inputs = inputs
    return pa.nulls(0)
