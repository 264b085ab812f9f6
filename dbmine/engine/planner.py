"""Writes the query behind each table function, while DuckDB binds the call."""

import json
from functools import lru_cache

from dbmine.engine.plans import lookups
from dbmine.engine.plans.gathering import Plan
from dbmine.engine.plans.mining import plan_question
from dbmine.errors import Error
from dbmine.language.arguments import Arguments
from dbmine.runtime import interrupts, listener


@lru_cache(maxsize=64)
def _plan(call: str) -> Plan:
    arguments = Arguments(json.loads(call))
    function = arguments.values["function"]
    return plan_question(arguments.question) if function == "mine" else lookups.PLANNERS[function](arguments)


def plan(call: str) -> str:
    current = listener.current()
    interrupts.listen()
    try:
        return _plan(call).signed(current)
    except Error as error:
        current.errors.append(error)
        raise
