"""The job behind explain_rules."""

import numpy as np
import pyarrow as pa

from dbmine.engine.jobs import loading
from dbmine.engine.jobs.inputs import Inputs
from dbmine.engine.jobs.mentions import of_rules, rule_itemsets, rules_by_group, with_mentions
from dbmine.engine.jobs.selecting import select
from dbmine.kernels.compiler import Array
from dbmine.miners.search.explaining import explain
from dbmine.runtime import arrow

QUANTILES = 10
MOST_LEVELS = 31  # A number with no more values than this is taken value by value.
HOUR, DAY = 3600, 86_400


def _by_quantile(numbers: Array) -> Array:
    return np.searchsorted(np.nanquantile(numbers, np.arange(1, QUANTILES) / QUANTILES), numbers, side="right")


def _groupings(kind: str, numbers: Array) -> dict[str, Array]:
    """The ways to try a column, as whole numbers from 0. `numbers` has epoch seconds for dates, and NaN for NULL."""
    known = np.isfinite(numbers)
    whole = np.where(known, numbers, 0).astype(np.int64) if kind == "date" else numbers
    if kind == "date" and known.any():
        months = whole.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
        ways = {"month": months % 12, "weekday": whole // DAY % 7, "hour": whole // HOUR % 24}
        ways |= {"year and month": months - months.min()} if np.ptp(months[known]) > 12 else {}
    else:
        distinct, places = np.unique(numbers, return_inverse=True)
        is_measure = kind == "number" and len(distinct) > MOST_LEVELS
        ways = {"quantile": _by_quantile(np.where(known, numbers, np.nan))} if is_measure else {}
        # Whole numbers that recur may be codes, such as a store's.
        if not is_measure or (not (numbers[known] % 1).any() and len(distinct) * MOST_LEVELS < len(numbers)):
            ways["value"] = places
    return {name: np.where(known, codes + 1, 0) for name, codes in ways.items()}


def explain_rules(inputs: Inputs) -> pa.Array:
    extent = loading.read_state(inputs)
    names, kinds = inputs.facts["contexts"], inputs.facts["kinds"]
    baskets, items = with_mentions(inputs, extent)
    itemsets = rule_itemsets(inputs, items)
    order = np.argsort(inputs.tables["contexts"]["position"].to_numpy())
    columns = [column.to_numpy()[order] for column in inputs.tables["contexts"].columns[1:]]
    groups, results = select(baskets, inputs, extent), []
    for number, (group, rules) in enumerate(rules_by_group(inputs, groups)):
        if not (group.size and len(rules)):
            continue
        members = slice(None) if groups.members is None else groups.members[number]
        tried = [
            (place, way, codes)
            for place, (kind, column) in enumerate(zip(kinds, columns, strict=True))
            for way, codes in _groupings(kind, column[members]).items()
        ]
        chosen = of_rules(itemsets, rules)
        lifts, shares = explain(group, chosen, [codes for *_, codes in tried], inputs.runner)
        places, ways = (
            np.array([-1, *(place for place, *_ in tried)]),
            pa.array([None, *(way for _, way, _ in tried)], pa.string()),
        )
        for place, name in enumerate(["basket size", *names], -1):
            own = np.flatnonzero(places == place)
            best = own[np.nan_to_num(shares[:, own], nan=-np.inf).argmax(axis=1)]
            lift, share = (
                pa.array(values[np.arange(len(rules)), best], from_pandas=True) for values in (lifts, shares)
            )
            fields = {"rule": rules, "context": pa.repeat(name, len(rules)), "grouping": ways.take(best)}
            results.append(arrow.rows(fields | {"adjusted_lift": lift, "explained": share}))
    return pa.concat_arrays(results) if results else pa.nulls(0)
