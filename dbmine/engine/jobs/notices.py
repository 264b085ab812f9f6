"""What to tell the user: why a result is empty, what was passed over, and how much to ask for."""

from collections.abc import Callable
from functools import partial

import numpy as np

from dbmine.engine.jobs.inputs import Inputs
from dbmine.engine.jobs.loaded import Chosen
from dbmine.errors import Error
from dbmine.miners import Miner
from dbmine.miners.options import CONSTRAINTS, OPTIONS, Options
from dbmine.miners.search.baskets import Baskets
from dbmine.miners.search.itemsets import suggest_support
from dbmine.miners.search.runner import Runner

UNTESTED = " To list rules untested, set significance = NULL"
MOST_NOTICES = 3  # Each of many groups may have its own.


def how_much(miner: Miner, baskets: Baskets, runner: Runner) -> Error:
    best = "ask for the best few with top_k = 20, or " if "top_k" in miner.defaults else ""
    support = np.format_float_positional(suggest_support(baskets, runner)) if baskets.size else None
    suits = f" min_support = {support} suits this data." if support else ""
    return Error(f"Say how much to mine: {best}set min_support or min_count.{suits}")


def for_empty_groups(empty: list[str | None], groups: int) -> str:
    return f"In {len(empty):,} of {groups:,} groups, such as {empty[0]}, nothing passed the guard against chance."


def _why_empty(miner: Miner, options: Options, has_customers: bool, baskets: int) -> str | None:
    """Only results that the user set no plain threshold for need explaining."""
    if options.significance is not None:
        narrowed = any(
            getattr(options, name) is not None for name in OPTIONS if name.startswith("min_") or name in CONSTRAINTS
        )
        untested = "" if miner.compares_groups else f"{UNTESTED}{' in MINE RULES' * miner.always_weighs}."
        more = (
            "With CUSTOMER, one shopper's baskets count about once. More customers" if has_customers else "More baskets"
        )
        return (
            f"In {baskets:,} baskets, nothing{' within the thresholds and constraints' * narrowed} passed the guard"
            f" against chance (significance = {options.significance:g}). {more} or coarser items would give it"
            f" more to go on.{untested}"
        )
    if not miner.needs_support:
        return f"In {baskets:,} baskets, no rule meets the thresholds and constraints. Try loosening them."
    return None


def _about_data(inputs: Inputs, chosen: Chosen, why_empty: Callable[[int], str | None] | None) -> list[str]:
    """`why_empty` is given when there is no row."""
    groups, constraints, places = chosen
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


def for_result(inputs: Inputs, chosen: Chosen, miner: Miner, options: Options, is_empty: bool) -> list[str]:
    runner = inputs.runner
    from_miner = list(dict.fromkeys(runner.obstacles + runner.notices))[:MOST_NOTICES]
    has_customers = chosen.groups.whole.customers is not None
    why_empty = partial(_why_empty, miner, options, has_customers) if is_empty and not runner.obstacles else None
    return from_miner + _about_data(inputs, chosen, why_empty)
