"""The jobs that take rules, itemsets or counts as given."""

import json

import numpy as np
import pyarrow as pa

from dbmine.engine.jobs import loading
from dbmine.engine.jobs.inputs import Inputs
from dbmine.engine.jobs.loading import Extent
from dbmine.errors import Error
from dbmine.kernels import fisher
from dbmine.kernels.compiler import Array
from dbmine.miners import options
from dbmine.miners.search import lookups
from dbmine.miners.search.baskets import Baskets
from dbmine.miners.search.lists import Lists, offsets
from dbmine.runtime import arrow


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


def counts(inputs: Inputs) -> pa.Array:
    extent, runner, size = loading.read_state(inputs), inputs.runner, inputs.facts["rules"]
    baskets, items = _mentioned(inputs, extent)
    rules, sides = inputs.numbers("mentions", "rule", "side")
    # Three itemsets per rule: the whole, the antecedent and the consequent.
    itemsets = _distinct_sets(np.concatenate([rules, rules + (sides + 1) * size]), np.tile(items, 2), 3 * size)
    results = []
    for part, group in enumerate(loading.select(baskets, inputs, extent).each(runner), 1):
        joint, x, y = lookups.count_itemsets(group, itemsets, runner).reshape(3, size)
        fields = {"part": np.full(size, part, np.int32), "rule": np.arange(size), "joint": joint, "x": x, "y": y}
        results.append(arrow.rows(fields | {"baskets": np.full(size, group.size)}))
    return pa.concat_arrays(results) if results else pa.nulls(0)


def matches(inputs: Inputs) -> pa.Array:
    if inputs.facts.get("negated"):
        raise Error(
            "rule_baskets takes positive rules. Keep those WHERE NOT antecedent_negated AND NOT consequent_negated."
        )
    extent = loading.read_state(inputs)
    baskets, items = _mentioned(inputs, extent)
    itemsets = _distinct_sets(inputs.tables["mentions"]["rule"].to_numpy(), items, inputs.facts["rules"])
    rules, found = lookups.match_itemsets(baskets, itemsets, inputs.runner)
    return arrow.rows({"rule": rules, "position": extent.to_positions(found)})


def recommend(inputs: Inputs) -> pa.Array:
    facts = inputs.facts
    k = options.whole(1)("k", json.loads(facts["options"])["k"])
    rules, sides, items = inputs.numbers("mentions", "rule", "side", "id")
    left, right = (Lists.group(rules[sides == side], items[sides == side], facts["rules"]) for side in (0, 1))
    owners, held = inputs.numbers("contents", "cart", "id")
    carts = Lists.group(owners, held, facts["carts"])
    picks = lookups.recommend(left, right, carts, facts["names"], k, inputs.runner)
    return arrow.rows(dict(zip(("cart", "place", "rule", "id"), picks.T, strict=True)))


def p_values(*columns: pa.ChunkedArray) -> pa.Array:
    """Fisher's p for each row of counts k, a, b, n; NULL where they are missing or are no 2x2 table."""
    tables = np.column_stack([column.fill_null(-1).to_numpy() for column in columns])
    k, a, b, n = tables.T
    valid = (k >= 0) & (k <= a) & (k <= b) & (a + b - k <= n) & (n > 0) & (n < 3_000_000_000)
    result = np.empty(len(tables))
    fisher.p_values(tables * valid[:, None], result)
    return pa.array(result, mask=~valid)
