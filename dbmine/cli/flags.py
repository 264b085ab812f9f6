"""A command-line flag for each mining option."""

import inspect
import json
import re
from collections.abc import Callable
from typing import Annotated, Any

import typer

from dbmine.errors import Error
from dbmine.miners import MINERS, Miner
from dbmine.miners.options import OPTIONS


def _flag_name(option: str) -> str:
    return "--" + option.replace("_", "-")


def _parameter(name: str) -> inspect.Parameter:
    option = OPTIONS[name]
    is_switch, is_list = option.default is False, "tuple" in str(option.type)
    kind = bool if is_switch else list[str] | None if is_list else str | None
    hint = "Repeatable." if is_list else option.metadata["check"].__doc__ or ""
    flag = typer.Option(
        _flag_name(name), help=f"{option.metadata['help']} {hint}", metavar=None if is_switch else "VALUE"
    )
    default = False if is_switch else None
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, flag])


def with_option_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the command's **given by the flags, as Typer reads them from its signature. A file has no snapshot."""
    signature = inspect.signature(command)
    flags = [_parameter(name) for name in OPTIONS if name != "snapshot"]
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


def read_options(miner: Miner, given: dict[str, Any]) -> dict[str, Any]:
    values = {name: _value(text) for name, text in given.items() if text not in (None, False, [])}
    for name in values.keys() - miner.defaults.keys():
        owners = ", ".join(other.name for other in MINERS.values() if name in other.defaults)
        raise Error(f"{_flag_name(name)} does not apply to --miner {miner.name}; it goes with {owners}.")
    miner.resolve(values)
    return values


def in_flag_terms(message: str) -> str:
    """Errors name options as SQL spells them."""

    def flag(match: re.Match[str]) -> str:
        value = (match[2] or "").strip("'").replace("NULL", "none")
        return f"{_flag_name(match[1])} {value}".rstrip()

    # An option of one word, such as kind, is told from plain English by the value after it.
    names = "|".join(name if "_" in name else f"{name}(?= = )" for name in OPTIONS)
    return re.sub(rf"(?<!['\w])({names})(?!['\w])(?: = ([\w.']*[\w']))?", flag, message)
