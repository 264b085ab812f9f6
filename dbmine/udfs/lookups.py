"""The UDFs that take rules, itemsets or counts as given."""

import json

import numpy as np
import pyarrow as pa

from dbmine import options
from dbmine.errors import Error
from dbmine.kernels import fisher
from dbmine.kernels.compiler import Array
from dbmine.miners import lookups
from dbmine.miners.baskets import Baskets
from dbmine.miners.lists import Lists, offsets
from dbmine.miners.runner import Runner
from dbmine.udfs import arrow, inputs
from dbmine.udfs.arrow import numbers
from dbmine.udfs.inputs import Extent
from dbmine.watch import Watch


def check(_watch: Watch, state: pa.StructScalar) -> pa.Array:
    inputs.read_state(state)
    return pa.array([], pa.int32())


def _distinct_sets(owners: Array, items: Array, count: int) -> Lists:
    pairs = np.unique(owners.astype(np.int64) << 32 | items + 1)
    return Lists(offsets(np.bincount(pairs >> 32, minlength=count)), (pairs & 0xFFFFFFFF).astype(np.int32) - 1)


def _mentioned(
    mentions: pa.StructScalar, holders: pa.StructScalar, extent: Extent, runner: Runner
) -> tuple[Baskets, Array]:
    """The baskets of the items mentioned, and each mention's item in them, or -1."""
    ids = numbers(mentions["id"])
    places = inputs.places_of(np.unique(ids[ids > 0]), extent)
    return Baskets.of(extent.baskets, inputs.read_holders(holders, places, extent, runner)), places[ids]


def counts(
    _watch: Watch,
    threads: pa.Scalar,
    state: pa.StructScalar,
    rule_count: pa.Scalar,
    mentions: pa.StructScalar,
    holders: pa.StructScalar,
    selection: pa.Scalar,
) -> pa.Array:
    extent, runner, size = inputs.read_state(state), Runner(threads.as_py()), rule_count.as_py()
    baskets, items = _mentioned(mentions, holders, extent, runner)
    rules, sides = numbers(mentions["rule"]), numbers(mentions["side"])
    # Three itemsets per rule: the whole, the antecedent and the consequent.
    itemsets = _distinct_sets(np.concatenate([rules, rules + (sides + 1) * size]), np.tile(items, 2), 3 * size)
    results = []
    for part in inputs.read_parts(baskets, selection, extent, runner):
        joint, x, y = lookups.count_itemsets(part.baskets, itemsets, runner).reshape(3, size)
        fields = {"part": np.full(size, part.number, np.int32), "rule": np.arange(size), "joint": joint, "x": x, "y": y}
        results.append(arrow.rows(fields | {"baskets": np.full(size, part.baskets.size)}))
    return pa.concat_arrays(results) if results else pa.nulls(0)


def matches(
    _watch: Watch,
    threads: pa.Scalar,
    state: pa.StructScalar,
    rule_count: pa.Scalar,
    mentions: pa.StructScalar,
    holders: pa.StructScalar,
    negated: pa.Scalar,
) -> pa.Array:
    if negated.as_py():
        raise Error(
            "rule_baskets takes positive rules. Keep those WHERE NOT antecedent_negated AND NOT consequent_negated."
        )
    extent, runner = inputs.read_state(state), Runner(threads.as_py())
    baskets, items = _mentioned(mentions, holders, extent, runner)
    itemsets = _distinct_sets(numbers(mentions["rule"]), items, rule_count.as_py())
    rules, found = lookups.match_itemsets(baskets, itemsets, runner)
    return arrow.rows({"rule": rules, "position": extent.to_positions(found)})


def recommend(
    _watch: Watch,
    given: pa.Scalar,
    threads: pa.Scalar,
    sizes: pa.ListScalar,
    mentions: pa.StructScalar,
    contents: pa.StructScalar,
) -> pa.Array:
    k = options.whole(1)("k", json.loads(given.as_py())["k"])
    rule_count, cart_count, item_count = sizes.as_py()
    rules, sides, items = (numbers(mentions[field]) for field in ("rule", "side", "id"))
    left, right = (Lists.group(rules[sides == side], items[sides == side], rule_count) for side in (0, 1))
    carts = Lists.group(numbers(contents["cart"]), numbers(contents["id"]), cart_count)
    picks = lookups.recommend(left, right, carts, item_count, k, Runner(threads.as_py()))
    return arrow.rows(dict(zip(("cart", "place", "rule", "id"), picks.T, strict=True)))


def p_values(*columns: pa.ChunkedArray) -> pa.Array:
    """Fisher's p for each row of counts k, a, b, n; NULL where they are missing or are no 2x2 table."""
    tables = np.column_stack([column.fill_null(-1).to_numpy() for column in columns])
    k, a, b, n = tables.T
    valid = (k >= 0) & (k <= a) & (k <= b) & (a + b - k <= n) & (n > 0) & (n < 3_000_000_000)
    result = np.empty(len(tables))
    fisher.p_values(tables * valid[:, None], result)
    return pa.array(result, mask=~valid)
