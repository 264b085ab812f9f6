"""Writes the query behind each table function, while DuckDB binds the call. It sees names, never data."""

import json
from collections.abc import Callable
from functools import lru_cache

from dbmine import interrupts, watch
from dbmine.errors import Error
from dbmine.plans import lookups, mining
from dbmine.plans.arguments import Arguments, Plan

_PLANNERS: dict[str, Callable[[Arguments], Plan]] = {
    "mine": lambda arguments: mining.plan_mining(arguments)[0],
    "index_items": lookups.plan_index_items,
    "matching_baskets": lookups.plan_matching_baskets,
    "rule_baskets": lookups.plan_rule_baskets,
    "evaluate_rules": lookups.plan_evaluate_rules,
    "recommend": lookups.plan_recommend,
    "read_baskets": lookups.plan_read_baskets,
}


@lru_cache(maxsize=64)
def _plan(call: str) -> Plan:
    arguments = Arguments(json.loads(call))
    return _PLANNERS[arguments.values["function"]](arguments)


def address(planned: Plan, listener: watch.Watch) -> str:
    """The plan's SQL, with its UDFs reporting to `listener`."""
    listener.planned = True
    listener.indexes += [planned.uses] if planned.uses else []
    return listener.sign(planned.query)


def plan(call: str) -> str:
    listener = watch.current()
    interrupts.listen()
    try:
        return address(_plan(call), listener)
    except Error as error:
        listener.errors.append(error)
        raise
