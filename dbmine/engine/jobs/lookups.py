"""The jobs that take rules, itemsets or counts as given."""

import json

import numpy as np
import pyarrow as pa

from dbmine.engine.jobs import loading
from dbmine.engine.jobs.inputs import Inputs
from dbmine.engine.jobs.mentions import (
    distinct_sets,
    of_rules,
    raise_problem,
    rule_itemsets,
    rules_by_group,
    with_mentions,
)
from dbmine.engine.jobs.selecting import select
from dbmine.errors import Error, TooLarge
from dbmine.index import bitmaps, storage
from dbmine.kernels import fisher
from dbmine.kernels.compiler import Array
from dbmine.miners import options
from dbmine.miners.intervals import Intervals
from dbmine.miners.search import lookups
from dbmine.miners.search.lists import Lists
from dbmine.runtime import arrow

MAX_MATCHES = 200_000_000
RUN_BITS = 16


def check(inputs: Inputs) -> pa.Array:
    loading.read_state(inputs)
    return pa.nulls(0)


def complain(inputs: Inputs) -> pa.Array:
    raise_problem(inputs)
    return pa.nulls(0)


def counts(inputs: Inputs) -> pa.Array:
    extent = loading.read_state(inputs)
    baskets, items = with_mentions(inputs, extent)
    itemsets = rule_itemsets(inputs, items)
    results = []
    for part, (group, rules) in enumerate(rules_by_group(inputs, select(baskets, inputs, extent)), 1):
        chosen = of_rules(itemsets, rules)
        joint, x, y = lookups.count_itemsets(group, chosen, inputs.runner).reshape(3, -1)
        fields = {"part": np.full(len(rules), part, np.int32), "rule": rules, "joint": joint, "x": x, "y": y}
        results.append(arrow.rows(fields | {"baskets": np.full(len(rules), group.size)}))
    return pa.concat_arrays(results) if results else pa.nulls(0)


def _as_runs(rules: Array, positions: Array) -> pa.Array:
    """A row for each run of a rule's positions that share their upper bits, at two bytes a position."""
    upper = positions >> RUN_BITS
    firsts = np.flatnonzero(np.append(True, (upper[1:] != upper[:-1]) | (rules[1:] != rules[:-1])))
    lists = pa.ListArray.from_arrays(np.append(firsts, len(rules)).astype(np.int32), positions.astype(np.uint16))
    return arrow.rows({"rule": rules[firsts], "base": upper[firsts] << RUN_BITS, "offsets": lists})


def _one_itemset(inputs: Inputs, extent: loading.Extent) -> Array | None:
    """The positions that match a single rule of known items. Many rules are faster over bitmaps decoded once."""
    ids, holders = inputs.tables["mentions"]["id"].to_numpy(), inputs.tables["holders"]
    if inputs.facts["rules"] != 1 or "selection" in inputs.tables or not (len(ids) and ids.all()):
        return None
    if inputs.tables["mentions"]["range"].null_count < len(ids):
        return None
    try:
        return bitmaps.intersect(holders["segment"].to_numpy(), arrow.array(holders, "bitmap"), len(set(ids)))
    except (ValueError, IndexError):
        raise storage.damaged(extent.name, "a bitmap cannot be read") from None


def matches(inputs: Inputs) -> pa.Array:
    if inputs.facts.get("negated"):
        raise Error(
            "rule_baskets takes positive rules. Keep those WHERE NOT antecedent_negated AND NOT consequent_negated."
        )
    extent = loading.read_state(inputs)
    if (positions := _one_itemset(inputs, extent)) is not None:
        return _as_runs(np.zeros(len(positions), np.int32), positions) if len(positions) else pa.nulls(0)
    baskets, items = with_mentions(inputs, extent)
    itemsets = distinct_sets(inputs.tables["mentions"]["rule"].to_numpy(), items, inputs.facts["rules"])
    groups, results, total = select(baskets, inputs, extent), [], 0
    for number, (group, rules) in enumerate(rules_by_group(inputs, groups)):
        chosen = itemsets.take(rules)
        sizes = lookups.count_itemsets(group, chosen, inputs.runner)
        if (total := total + int(sizes.sum())) > MAX_MATCHES:
            raise TooLarge(
                f"These rules match over {MAX_MATCHES:,} baskets in all, which is the limit. Pass fewer rules."
            )
        positions = extent.to_positions(np.arange(group.size) if groups.members is None else groups.members[number])
        for places, found in lookups.match_itemsets(group, chosen, sizes, inputs.runner):
            results.append(_as_runs(rules.astype(np.int32)[places], positions[found]))
    return pa.concat_arrays(results) if results else pa.nulls(0)


def _ranges_held(inputs: Inputs) -> tuple[Array, Array]:
    """A (cart, range) pair wherever a cart's value or bin lies within a range that a rule mentions."""
    labels = arrow.array(inputs.tables["labels"], "label").dictionary_encode()
    intervals = Intervals(labels.dictionary.to_pylist())
    pairs = [(place, named["id"]) for named in inputs.facts["ranges"] for place in intervals.within(named["label"])]
    places, ids = np.array(pairs, np.int64).reshape(-1, 2).T
    found = Lists.group(places, ids, len(labels.dictionary)).take(labels.indices.to_numpy())
    return inputs.tables["labels"]["cart"].to_numpy()[found.owners], found.values


def recommend(inputs: Inputs) -> pa.Array:
    raise_problem(inputs)
    facts = inputs.facts
    k = options.whole(1)("k", json.loads(facts["options"])["k"])
    rules, sides, items = inputs.numbers("wants", "rule", "side", "id")
    left, right = (Lists.group(rules[sides == side], items[sides == side], facts["rules"]) for side in (0, 1))
    owners, held = inputs.numbers("contents", "cart", "id")
    if facts["ranges"]:
        owners, held = map(np.append, (owners, held), _ranges_held(inputs))
    carts = Lists.group(owners, held, facts["carts"])
    picks = lookups.recommend(left, right, carts, facts["names"] + facts["groups"], k, inputs.runner)
    return arrow.rows(dict(zip(("cart", "place", "rule", "id"), picks.T, strict=True)))


def p_values(*columns: pa.ChunkedArray) -> pa.Array:
    """Fisher's p for each row of counts k, a, b, n; NULL where they are missing or are no 2x2 table."""
    tables = np.column_stack([column.fill_null(-1).to_numpy() for column in columns])
    k, a, b, n = tables.T
    valid = (k >= 0) & (k <= a) & (k <= b) & (a + b - k <= n) & (n > 0) & (n < 3_000_000_000)
    result = np.empty(len(tables))
    fisher.p_values(tables * valid[:, None], result)
    return pa.array(result, mask=~valid)
