"""Writes the query behind each table function, while DuckDB binds the call. It sees names, never data."""

import json
from collections.abc import Callable
from functools import lru_cache

from dbmine import interrupts, watch
from dbmine.errors import Error
from dbmine.plans import lookups, mining
from dbmine.plans.arguments import Arguments, Plan

_PLANNERS: dict[str, Callable[[Arguments], Plan]] = {
    "mine": mining.plan_mining,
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


def plan(call: str) -> str:
    listener = watch.current()
    listener.planned = True
    interrupts.listen()
    try:
        query, index = _plan(call)
    except Error as error:
        listener.errors.append(error)
        raise
    listener.indexes += [index] if index else []
    return f"WITH dbmine_token AS (SELECT {listener.token} AS token) FROM (\n{query}\n)"
