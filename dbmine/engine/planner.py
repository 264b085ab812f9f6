"""Writes the query behind each table function, while DuckDB binds the call."""

import itertools
import json
from collections.abc import Callable
from functools import lru_cache

from dbmine.engine.plans import describing, lookups, partners
from dbmine.engine.plans.calls import NO_COLUMN, TICKET, Plan
from dbmine.engine.plans.mining import plan_question
from dbmine.errors import Error
from dbmine.language.arguments import Arguments
from dbmine.runtime import interrupts, listener

PLANNERS: dict[str, Callable[[Arguments], Plan]] = {
    "index_items": lookups.plan_index_items,
    "matching_baskets": lookups.plan_matching_baskets,
    "rule_baskets": lookups.plan_rule_baskets,
    "evaluate_rules": lookups.plan_evaluate_rules,
    "explain_rules": lookups.plan_explain_rules,
    "recommend": lookups.plan_recommend,
    "read_baskets": lookups.plan_read_baskets,
    "bought_together": partners.plan_bought_together,
    "backtest": partners.plan_backtest,
    "describe_rules": describing.plan_describe_rules,
}
_PLANNERS = PLANNERS | {"mine": lambda arguments: plan_question(arguments.question, arguments.may_skip)}
_tickets = itertools.count()


@lru_cache(maxsize=256)
def _noted(ticket: int) -> dict[int, dict[str, None]]:
    """The column names seen so far in each of a call's tables. Old tickets fall out of the cache."""
    return {}


def note_column(ticket: int, table: int, name: str) -> bool:
    """DuckDB asks this of each column as it binds the query from `calls.with_columns`."""
    is_ours = name.lower() == NO_COLUMN
    _noted(ticket).setdefault(table, {}).update({} if is_ours else {name: None})
    return is_ours


@lru_cache(maxsize=64)
def _plan(call: str, columns: tuple[tuple[str, ...], ...], may_skip: frozenset[str] = frozenset()) -> Plan:
    arguments = Arguments(json.loads(call), columns, may_skip)
    return _PLANNERS[arguments.values["function"]](arguments)


def plan(call: str) -> str:
    current = listener.current()
    interrupts.listen()
    ticket, _, call = call.partition("{")
    columns = tuple(tuple(names) for _, names in sorted(_noted(int(ticket)).items())) if ticket else ()
    try:
        planned = _plan("{" + call, columns)
        if planned.uses and (may_skip := current.may_skip.get(planned.uses.name)):
            planned = _plan("{" + call, columns, may_skip)
        return signed(planned, current)
    except Error as error:
        current.errors.append(error)
        raise


def signed(planned: Plan, current: listener.Listener) -> str:
    """The plan's query, with its UDFs reporting to `current`."""
    current.planned = True
    current.indexes += [planned.uses] if planned.uses else []
    return current.sign(planned.query).replace(TICKET, str(next(_tickets)))
