"""The jobs behind bought_together and backtest."""

import numpy as np
import pyarrow as pa

from dbmine.engine.jobs import loading
from dbmine.engine.jobs.inputs import Inputs
from dbmine.engine.jobs.selecting import select
from dbmine.errors import Error, TooLarge
from dbmine.kernels.compiler import Array
from dbmine.miners.intervals import Intervals
from dbmine.miners.search import partners
from dbmine.miners.search.baskets import Groups
from dbmine.miners.search.lists import Lists
from dbmine.runtime import arrow

MOST_PARTNERS = 100_000_000


def _chosen(inputs: Inputs) -> tuple[Groups, int]:
    """The baskets, with every item under its id less one; and k, as far as there are items for it."""
    extent = loading.read_state(inputs)
    baskets = loading.read_baskets(inputs, loading.places_of(np.arange(1, extent.items + 1), extent), extent)
    groups, k = select(baskets, inputs, extent), max(1, min(inputs.facts["k"], extent.items))
    if groups.members is not None and not len(groups.members.values):
        raise Error(f"No basket meets the filter {inputs.facts['filter']}.")
    if k * extent.items > MOST_PARTNERS:
        raise TooLarge(f"{k:,} partners for each of {extent.items:,} items are over {MOST_PARTNERS:,} rows. Lower k.")
    return groups, k


def bought_together(inputs: Inputs) -> pa.Array:
    (groups, k), runner = _chosen(inputs), inputs.runner
    is_own = partners.own_items(groups.whole)
    codes, found = partners.find_partners(next(groups.each(runner)), is_own, k, inputs.facts["by_evidence"], runner)
    rows, places = np.nonzero(found.items >= 0)
    ids = {"id": codes[rows] + 1, "partner": codes[found.items[rows, places]] + 1, "place": places + 1}
    scores = {"score": np.maximum(found.scores[rows, places], 0), "joint": found.counts[rows, places]}
    return arrow.rows(ids | scores | {"basis": found.bases[rows, places]})


def _offers(inputs: Inputs) -> tuple[Array, Array]:
    """The ids of each cart's item and of a suggestion for it. A range is suggested as each of its bins."""
    items, offered = inputs.numbers("offers", "id", "partner")
    ranges = inputs.tables["offers"]["range"].to_pylist()
    bins = Intervals(inputs.tables["items"].sort_by("id")["label"].to_pylist() if any(ranges) else [])
    more = [
        (items[row], place + 1) for row, label in enumerate(ranges) if label for place in bins.exactly_within(label)
    ]
    more_items, more_offered = np.array(more, np.int64).reshape(-1, 2).T
    return np.append(items, more_items), np.append(offered, more_offered)


def backtest(inputs: Inputs) -> pa.Array:
    groups, k = _chosen(inputs)
    whole, is_own = groups.whole, partners.own_items(groups.whole)
    assert groups.members is not None
    rows = whole.rows(inputs.runner).take(groups.members.values)
    elsewhere = whole.counts - rows.tally(len(is_own))
    if not elsewhere.any():
        inputs.listener.notices.append("The filter leaves no other baskets, so best sellers come from those tested.")
    items, offered = _offers(inputs)
    # An item that the index lacks is a suggestion that never comes true. It takes the place after the last.
    ours = Lists.group(items - 1, np.where(offered > 0, offered - 1, len(is_own)), len(is_own))
    theirs = partners.best_sellers(elsewhere if elsewhere.any() else whole.counts, is_own, k)
    totals = [partners.score_offers(rows, np.append(is_own, False), offers) for offers in (ours, theirs)]
    carts, covered, hits = (np.array(column) for column in zip(*totals, strict=True))
    if not carts.any():
        raise Error(f"None of the {len(rows):,} baskets that the filter chooses has two items, so none can be tested.")
    methods = pa.array(["rules", "best sellers"])
    return arrow.rows({"method": methods, "hit_rate": hits / carts, "covered": covered / carts, "carts": carts})
