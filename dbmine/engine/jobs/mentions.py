"""The items and ranges that given rules mention, as lists of item numbers beside their baskets."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dbmine.engine.jobs import loading
from dbmine.engine.jobs.inputs import Inputs
from dbmine.engine.jobs.loading import Extent
from dbmine.errors import Error
from dbmine.kernels.compiler import Array
from dbmine.miners.intervals import Intervals
from dbmine.miners.search.baskets import Baskets, Groups
from dbmine.miners.search.lists import Lists, offsets
from dbmine.runtime.arrow import array


def distinct_sets(owners: Array, items: Array, count: int) -> Lists:
    pairs = np.unique(owners.astype(np.int64) << 32 | items + 1)
    return Lists(offsets(np.bincount(pairs >> 32, minlength=count)), (pairs & 0xFFFFFFFF).astype(np.int32) - 1)


def _with_ranges(baskets: Baskets, inputs: Inputs, items: Array) -> Baskets:
    """Each range becomes one more item, with the baskets of its bins. Its number is put in `items`."""
    ranges = array(inputs.tables["mentions"], "range").dictionary_encode()
    if not len(ranges.dictionary):
        return baskets
    bins = Intervals(inputs.tables["items"].sort_by("id")["label"].to_pylist())
    holders = [
        np.unique(baskets.holders.take(np.array(bins.exactly_within(label), np.intp)).values)
        for label in ranges.dictionary.to_pylist()
    ]
    is_range = ranges.is_valid().to_numpy(zero_copy_only=False)
    items[is_range] = len(baskets.holders) + ranges.indices.drop_null().to_numpy()
    sizes = np.append(baskets.counts, list(map(len, holders)))
    return replace(
        Baskets.of(baskets.size, Lists(offsets(sizes), np.concatenate([baskets.holders.values, *holders]))),
        wide=baskets.wide,
    )


def with_mentions(inputs: Inputs, extent: Extent) -> tuple[Baskets, Array]:
    """The baskets of the wanted items, and each mention's item in them, or -1."""
    places = loading.places_of(inputs.tables["items"]["id"].to_numpy(), extent)
    items = places[inputs.tables["mentions"]["id"].to_numpy()]
    return _with_ranges(loading.read_baskets(inputs, places, extent), inputs, items), items


def rule_itemsets(inputs: Inputs, items: Array) -> Lists:
    """Three itemsets per rule: first all the wholes, then the antecedents, then the consequents."""
    (owners, sides), size = inputs.numbers("mentions", "rule", "side"), inputs.facts["rules"]
    return distinct_sets(np.concatenate([owners, owners + (sides + 1) * size]), np.tile(items, 2), 3 * size)


def of_rules(itemsets: Lists, rules: Array) -> Lists:
    """Some rules' share of `rule_itemsets`, laid out alike."""
    size = len(itemsets) // 3
    return itemsets.take(np.concatenate([rules, rules + size, rules + 2 * size]))


def raise_problem(inputs: Inputs) -> None:
    if problem := inputs.facts.get("problem"):
        raise Error(problem)


def rules_by_group(inputs: Inputs, groups: Groups) -> Iterator[tuple[Baskets, Array]]:
    """Each group with the rules that are for it."""
    raise_problem(inputs)
    every, own = np.arange(inputs.facts["rules"]), None
    if "tasks" in inputs.tables:
        parts, rules = inputs.numbers("tasks", "part", "rule")
        own = Lists.group(parts - 1, rules, len(groups.names))
    for number, baskets in enumerate(groups.each(inputs.runner)):
        yield baskets, every if own is None else own[number].astype(np.int64)
