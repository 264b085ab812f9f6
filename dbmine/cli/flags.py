"""A command-line flag for each mining option."""

import inspect
import json
import re
from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, Any

import typer

from dbmine import options
from dbmine.errors import Error
from dbmine.options import Options

_HELP = {
    "min_support": "Least share of baskets, such as 0.01.",
    "min_count": "Least number of baskets.",
    "min_confidence": "Least confidence, from 0 to 1.",
    "min_lift": "Least lift.",
    "min_interest": "Least leverage.",
    "min_cpir": "Least CPIR.",
    "max_length": "Most items in a rule or itemset, or none.",
    "max_consequent": "Most items in the consequent, or none.",
    "antecedent": "An item, or a wide table's column, allowed in the antecedent. Repeatable.",
    "consequent": "Likewise for the consequent.",
    "exclude": "An item or column barred from both sides. Repeatable.",
    "kind": "Itemsets: frequent, closed or maximal.",
    "top_k": "Keep only the best so many.",
    "rank_by": "What best means: leverage, lift, confidence or support.",
    "non_redundant": "Drop a rule when a simpler one is at least as confident.",
    "significance": "Error rate of the guard against chance rules, or none.",
    "forms": "Negative form: 'X=>~Y', '~X=>Y' or '~X=>~Y'. Repeatable.",
    "max_joint_support": "Negative rules: X with Y must be rarer than this.",
    "adjustment": "Context rules: rescale or paper.",
    "show_dropped": "Context rules: also list those that context drops.",
    "method": "Pareto rules: auto, exact or evolve.",
    "seed": "Pareto rules: the evolution's random seed.",
    "population": "Pareto rules: the population's size.",
    "generations": "Pareto rules: the most generations.",
    "crossover": "Pareto rules: the crossover rate.",
    "mutation": "Pareto rules: the mutation rate.",
    "confidence_weight": "Pareto rules: confidence's share in interestingness.",
    "max_results": "Stop past this many results.",
}
_LISTS = (*options.CONSTRAINTS, "forms")


def with_option_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the command's **given by the flags, as Typer reads them from its signature."""
    signature = inspect.signature(command)
    flags = []
    for option in (option for option in fields(Options) if option.name in _HELP):
        name = option.name
        kind = list[str] | None if name in _LISTS else bool if option.default is False else str | None
        flag = typer.Option(f"--{name.replace('_', '-')}", help=_HELP[name], metavar=None if kind is bool else "VALUE")
        default = False if kind is bool else None
        flags.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, flag])
        )
    command.__signature__ = signature.replace(parameters=[*list(signature.parameters.values())[:-1], *flags])  # type: ignore[attr-defined]
    return command


def _value(text: Any) -> Any:
    if not isinstance(text, str):
        return text
    if text.lower() in ("none", "null"):
        return None
    try:
        return json.loads("0" * text.startswith(".") + text)
    except ValueError:
        return text


def read_options(miner: str, given: dict[str, Any]) -> dict[str, Any]:
    values = {name: _value(text) for name, text in given.items() if text not in (None, False, [])}
    for name in values.keys() - options.defaults(miner).keys():
        owners = [other for other in options.FUNCTIONS if name in options.defaults(other)]
        raise Error(f"--{name.replace('_', '-')} does not apply to --miner {miner}; it goes with {', '.join(owners)}.")
    options.resolve(miner, values)
    return values


def in_flag_terms(message: str) -> str:
    """Errors name options as SQL spells them."""

    def flag(match: re.Match[str]) -> str:
        value = (match[2] or "").strip("'").replace("NULL", "none")
        return f"--{match[1].replace('_', '-')}" + f" {value}" * bool(value)

    compound = "|".join(name for name in _HELP if "_" in name)
    message = re.sub(rf"(?<!['\w])({compound})(?!['\w])(?: = ([\w.']*[\w']))?", flag, message)
    return re.sub(r"\b(significance|kind|method) = ([\w.']*[\w'])", flag, message)
