"""The jobs that take rules, itemsets or counts as given."""

import json
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from dbmine.engine.jobs import loading
from dbmine.engine.jobs.inputs import Inputs
from dbmine.engine.jobs.loading import Extent
from dbmine.errors import Error, TooLarge
from dbmine.kernels import fisher
from dbmine.kernels.compiler import Array
from dbmine.miners import options
from dbmine.miners.search import lookups
from dbmine.miners.search.baskets import Baskets, Groups
from dbmine.miners.search.lists import Lists, offsets
from dbmine.runtime import arrow

MAX_MATCHES = 200_000_000
RUN_BITS = 16


def check(inputs: Inputs) -> pa.Array:
    loading.read_state(inputs)
    return pa.nulls(0)


def _distinct_sets(owners: Array, items: Array, count: int) -> Lists:
    pairs = np.unique(owners.astype(np.int64) << 32 | items + 1)
    return Lists(offsets(np.bincount(pairs >> 32, minlength=count)), (pairs & 0xFFFFFFFF).astype(np.int32) - 1)


def _mentioned(inputs: Inputs, extent: Extent) -> tuple[Baskets, Array]:
    """The baskets of the items mentioned, and each mention's item in them, or -1."""
    (ids,) = inputs.numbers("mentions", "id")
    places = loading.places_of(np.unique(ids[ids > 0]), extent)
    return Baskets.of(extent.baskets, loading.read_holders(inputs, places, extent)), places[ids]


def _check_groups(inputs: Inputs) -> None:
    if problem := inputs.facts.get("problem"):
        raise Error(problem)


def _tasks(inputs: Inputs, groups: Groups) -> Iterator[tuple[Baskets, Array]]:
    """Each group with the rules that are for it."""
    _check_groups(inputs)
    every, own = np.arange(inputs.facts["rules"]), None
    if "tasks" in inputs.tables:
        parts, rules = inputs.numbers("tasks", "part", "rule")
        own = Lists.group(parts - 1, rules, len(groups.names))
    for number, baskets in enumerate(groups.each(inputs.runner)):
        yield baskets, every if own is None else own[number].astype(np.int64)


def counts(inputs: Inputs) -> pa.Array:
    extent, size = loading.read_state(inputs), inputs.facts["rules"]
    baskets, items = _mentioned(inputs, extent)
    owners, sides = inputs.numbers("mentions", "rule", "side")
    # Three itemsets per rule: the whole, the antecedent and the consequent.
    itemsets = _distinct_sets(np.concatenate([owners, owners + (sides + 1) * size]), np.tile(items, 2), 3 * size)
    results = []
    for part, (group, rules) in enumerate(_tasks(inputs, loading.select(baskets, inputs, extent)), 1):
        chosen = itemsets.take(np.concatenate([rules, rules + size, rules + 2 * size]))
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


def matches(inputs: Inputs) -> pa.Array:
    if inputs.facts.get("negated"):
        raise Error(
            "rule_baskets takes positive rules. Keep those WHERE NOT antecedent_negated AND NOT consequent_negated."
        )
    extent = loading.read_state(inputs)
    baskets, items = _mentioned(inputs, extent)
    itemsets = _distinct_sets(inputs.tables["mentions"]["rule"].to_numpy(), items, inputs.facts["rules"])
    groups, results, total = loading.select(baskets, inputs, extent), [], 0
    for number, (group, rules) in enumerate(_tasks(inputs, groups)):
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


def recommend(inputs: Inputs) -> pa.Array:
    _check_groups(inputs)
    facts = inputs.facts
    k = options.whole(1)("k", json.loads(facts["options"])["k"])
    rules, sides, items = inputs.numbers("wants", "rule", "side", "id")
    left, right = (Lists.group(rules[sides == side], items[sides == side], facts["rules"]) for side in (0, 1))
    owners, held = inputs.numbers("contents", "cart", "id")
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
