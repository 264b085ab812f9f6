"""Applies WHERE, PER, GIVEN and CONTEXT to loaded baskets."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from dbmine.engine.jobs.inputs import Inputs
from dbmine.engine.jobs.loading import Extent
from dbmine.errors import Error
from dbmine.kernels.compiler import Array
from dbmine.miners.search.baskets import Baskets, Groups
from dbmine.miners.search.lists import Lists
from dbmine.runtime import types


def _deviations(variable: dict[str, Any], values: Array, gaps: Array) -> Array:
    """d = gap / |value|, at most 1 in size. NULL and NaN are normal, and d is NaN where there is no number to weigh."""
    name, (kind, *limits) = variable["name"], variable["types"]
    numeric = f'{types.NUMBER}|"NULL"'
    is_number, limits_are_numbers = (
        re.fullmatch(f"{numeric}|BOOLEAN", kind),
        all(re.fullmatch(numeric, limit) for limit in limits),
    )
    if variable["is_condition"] and kind != "BOOLEAN":
        raise Error(
            f"CONTEXT takes conditions that normal baskets meet, such as {name} BETWEEN 10 AND 20,"
            f" but {name} is {kind}."
        )
    if not is_number and (limits_are_numbers or variable["unreadable"]):
        raise Error(
            f"The context variable {name} is {kind}, which its limits are not. Cast it, or write a condition such as"
            f" {name} = ...; to mine one category at a time, use WHERE or PER."
        )
    if is_number and not limits_are_numbers:
        raise Error(f"The limits of the context variable {name} must be numbers, without quotes.")
    if inverted := variable["inverted"]:
        raise Error(
            f"The range of {name} has its low limit, {inverted[0]:g}, above its high limit, {inverted[1]:g}. Swap them."
        )
    sizes = np.abs(values)
    within = np.isfinite(sizes) & (np.abs(gaps) < sizes)
    return np.divide(gaps, sizes, out=np.sign(gaps), where=within)


def by_basket(inputs: Inputs, table: str, extent: Extent) -> Array | None:
    """A table of positions and numbers as an array, with -1 for the baskets that it lacks."""
    if not len(inputs.tables.get(table, ())):
        return None
    positions, numbers = inputs.numbers(table, "position", "number")
    values = np.full(extent.baskets, -1, np.int32)
    values[extent.to_baskets(positions.astype(np.int64, copy=False))] = numbers
    return values


def select(baskets: Baskets, inputs: Inputs, extent: Extent) -> Groups:
    baskets = replace(
        baskets, strata=by_basket(inputs, "strata", extent), customers=by_basket(inputs, "customers", extent)
    )
    if "selection" not in inputs.tables:
        return Groups(baskets)
    selection = inputs.tables["selection"]
    chosen = extent.to_baskets(selection["position"].to_numpy().astype(np.int64, copy=False))
    names, parts = [None], np.zeros(len(chosen), np.int32)
    if "groups" in inputs.facts:
        names, parts = inputs.facts["groups"] or [], selection["part"].to_numpy() - 1
    variables = inputs.facts.get("context", [])
    deviations = np.zeros((baskets.size, len(variables)))
    for number, variable in enumerate(variables):
        deviations[chosen, number] = _deviations(
            variable, *inputs.numbers("selection", f"number_{number}", f"gap_{number}")
        )
    # Within each group, the baskets in their normal ranges come first.
    order = np.argsort(chosen, kind="stable")
    members = Lists.group((2 * parts + deviations[chosen].any(axis=1))[order], chosen[order], 2 * len(names))
    return Groups(replace(baskets, deviations=deviations), Lists(members.starts[::2], members.values), names)
