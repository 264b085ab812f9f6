"""The miners, their options, and the checks on those options."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from dbmine.errors import Error, nearest

FUNCTIONS = {
    "itemsets": "mine_itemsets",
    "rules": "mine_rules",
    "negative": "mine_negative_rules",
    "context": "mine_context_rules",
    "stages": "mine_stages",
    "pareto": "mine_pareto_rules",
}
FORMS = ("X=>Y", "X=>~Y", "~X=>Y", "~X=>~Y")  # In the order of the kernels' form numbers.
RANKINGS = ("support", "leverage", "lift", "confidence")  # Likewise.
CONSTRAINTS = ("antecedent", "consequent", "exclude")
AUTO = "auto"

_ALL = tuple(FUNCTIONS)
_RULES = _ALL[1:]
_SIGNED = ("negative", "context", "stages")
_RANKED = ("itemsets", "rules", "negative", "context")
_PARETO = ("pareto",)

Check = Callable[[str, Any], Any]


def _number(low: float = -math.inf, high: float = math.inf, above: bool = False) -> Check:
    bounds = [f"{'above' if above else 'at least'} {low:g}"] * (low > -math.inf) + [f"at most {high:g}"] * (
        high < math.inf
    )

    def check(name: str, value: Any) -> float:
        numeric = isinstance(value, int | float) and not isinstance(value, bool)
        if numeric and math.isfinite(value) and low <= value <= high and not (above and value == low):
            return float(value)
        hint = ""
        if name == "min_support" and numeric and value > 1:
            hint = f" For a number of baskets, use min_count = {value:g}."
        raise Error(f"{name} must be a number{' ' * bool(bounds)}{' and '.join(bounds)}, not {value!r}.{hint}")

    return check


def whole(low: int, high: int = 2**62) -> Check:
    def check(name: str, value: Any) -> int:
        numeric = isinstance(value, int | float) and not isinstance(value, bool)
        if numeric and low <= value <= high and value == int(value):
            return int(value)
        limit = f"from {low} to {high:,}" if high < 2**62 or (numeric and value > high) else f"of at least {low}"
        hint = " For a fraction, use min_support." if name == "min_count" and numeric and 0 < value < 1 else ""
        raise Error(f"{name} must be a whole number {limit}, not {value!r}.{hint}")

    return check


def _choice(*choices: str) -> Check:
    def check(name: str, value: Any) -> str:
        for choice in choices:
            if str(value).replace(" ", "").casefold() == choice.casefold():
                return choice
        listed = ", ".join(map(repr, choices))
        raise Error(f"{name} cannot be {value!r}.{nearest(str(value), choices)} The choices are {listed}.")

    return check


def _flag(name: str, value: Any) -> bool:
    if isinstance(value, bool):
        return value
    raise Error(f"{name} must be true or false, not {value!r}.")


def _listed(_name: str, value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


def _forms(name: str, value: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_choice(*FORMS[1:])(name, form) for form in _listed(name, value)))


def _option(check: Check, miners: tuple[str, ...], default: Any = None, **defaults: Any) -> Any:
    return field(default=default, metadata={"check": check, "miners": miners, "defaults": defaults})


@dataclass(frozen=True)
class Options:
    """Checked options. None means no limit."""

    min_support: float | None = _option(_number(0, 1, above=True), _ALL)
    min_count: int | None = _option(whole(1), _ALL)
    min_confidence: float | None = _option(_number(0, 1), _RULES)
    min_lift: float | None = _option(_number(0), _RULES)
    min_interest: float | None = _option(_number(-1, 1), _RULES)
    min_cpir: float | None = _option(_number(-1, 1), _RULES)
    max_length: int | None = _option(whole(1), _ALL, negative=4, context=4, stages=4, pareto=5)
    max_consequent: int | None = _option(whole(1), _RULES, rules=1, negative=1, context=1, stages=1)
    antecedent: tuple[Any, ...] | None = _option(_listed, _RULES)
    consequent: tuple[Any, ...] | None = _option(_listed, _RULES)
    exclude: tuple[Any, ...] | None = _option(_listed, _ALL)
    kind: str = _option(_choice("frequent", "closed", "maximal"), ("itemsets",), "frequent")
    top_k: int | None = _option(whole(1, 10_000_000), _RANKED)
    rank_by: str = _option(_choice(*RANKINGS), _RANKED, "leverage", itemsets="support")
    non_redundant: bool = _option(_flag, ("rules", "negative", "context", "pareto"), False)
    significance: float | None = _option(
        _number(0, 1, above=True), _RULES, rules=AUTO, context=AUTO, negative=0.05, pareto=0.05
    )
    forms: tuple[str, ...] = _option(_forms, _SIGNED, ("X=>~Y",))
    max_joint_support: float | None = _option(_number(0, 1, above=True), _SIGNED)
    adjustment: str = _option(_choice("rescale", "paper"), ("context", "stages"), "rescale")
    show_dropped: bool = _option(_flag, ("context",), False)
    method: str = _option(_choice(AUTO, "exact", "evolve"), _PARETO, AUTO)
    seed: int = _option(whole(0), _PARETO, 0)
    population: int = _option(whole(2, 100_000), _PARETO, 200)
    generations: int = _option(whole(1, 100_000), _PARETO, 200)
    crossover: float = _option(_number(0, 1), _PARETO, 0.9)
    mutation: float = _option(_number(0, 1), _PARETO, 0.9)
    confidence_weight: float = _option(_number(0, 1), _PARETO, 0.5)
    max_results: int = _option(whole(1, 100_000_000), _ALL, 10_000_000)
    snapshot: bool = _option(_flag, _ALL, False)

    @property
    def has_support(self) -> bool:
        return self.min_support is not None or self.min_count is not None

    @property
    def is_constrained(self) -> bool:
        return any(getattr(self, name) is not None for name in CONSTRAINTS)

    @property
    def search_limit(self) -> int:
        """The most itemsets that a search may hold or visit."""
        return max(50_000_000, 5 * self.max_results)


_FIELDS = {option.name: option for option in fields(Options)}


def defaults(miner: str) -> dict[str, Any]:
    """The miner's options, each with its default."""
    return {
        name: option.metadata["defaults"].get(miner, option.default)
        for name, option in _FIELDS.items()
        if miner in option.metadata["miners"]
    }


def check_name(miner: str, name: str) -> None:
    if name in defaults(miner):
        return
    if name in _FIELDS:
        owners = ", ".join(FUNCTIONS[owner] for owner in _FIELDS[name].metadata["miners"])
        raise Error(f"The option {name} does not apply to {FUNCTIONS[miner]}; it belongs to {owners}.")
    raise Error(f"There is no option {name!r}.{nearest(name, defaults(miner))}")


def check_value(name: str, value: Any) -> Any:
    option = _FIELDS[name]
    return option.default if value is None else option.metadata["check"](name, value)


def resolve(miner: str, given: Mapping[str, Any]) -> Options:
    for name in given:
        check_name(miner, name)
    values = defaults(miner) | dict(given)
    if values.get("significance") == AUTO:
        unanchored = values["top_k"] is not None and values["min_support"] is None and values["min_count"] is None
        values["significance"] = 0.05 if unanchored else None
    options = Options(**{name: check_value(name, value) for name, value in values.items()})
    if miner != "itemsets" and options.max_length == 1:
        raise Error("max_length counts the items of the whole rule, so it must be at least 2.")
    if miner == "itemsets" and values["rank_by"] is not None and options.rank_by != "support":
        raise Error(f"Itemsets are ranked by support; rank_by = {options.rank_by!r} applies to rules.")
    if miner == "negative" and not options.forms:
        raise Error(f"forms is empty. List one or more of {', '.join(map(repr, FORMS[1:]))}.")
    return options
