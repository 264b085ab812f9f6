"""Every option, with its check, default and help. Function arguments, flags and completion are made from these."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any

from dbmine.errors import Error, nearest

FORMS = ("X=>Y", "X=>~Y", "~X=>Y", "~X=>~Y")  # In the order of the kernels' form numbers.
RANKINGS = ("support", "leverage", "lift", "confidence")  # Likewise.
CONSTRAINTS = ("antecedent", "consequent", "exclude")
AUTO = "auto"

Check = Callable[[str, Any], Any]


def _number(low: float, high: float = math.inf, above: bool = False) -> Check:
    lower = f" {'above' if above else 'at least'} {low:g}"
    bounds = lower if high == math.inf else f"{lower} and at most {high:g}"

    def check(name: str, value: Any) -> float:
        numeric = isinstance(value, int | float) and not isinstance(value, bool)
        if numeric and math.isfinite(value) and low <= value <= high and not (above and value == low):
            return float(value)
        hint = ""
        if name == "min_support" and numeric and value > 1:
            hint = f" For a number of baskets, use min_count = {value:g}."
        raise Error(f"{name} must be a number{bounds}, not {value!r}.{hint}")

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

    check.__doc__ = f"One of {', '.join(choices)}."
    return check


def _flag(name: str, value: Any) -> bool:
    if isinstance(value, bool):
        return value
    raise Error(f"{name} must be true or false, not {value!r}.")


def _listed(_name: str, value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


def _forms(name: str, value: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_choice(*FORMS[1:])(name, form) for form in _listed(name, value)))


def _option(group: str, check: Check, meaning: str, default: Any = None) -> Any:
    """A miner takes an option by naming it or its group."""
    return field(default=default, metadata={"group": group, "check": check, "help": meaning})


_share, _rate = _number(0, 1, above=True), _number(0, 1)


@dataclass(frozen=True)
class Options:
    """Checked options. None means no limit."""

    min_support: float | None = _option("all", _share, "Least share of baskets, such as 0.01.")
    min_count: int | None = _option("all", whole(1), "Least number of baskets.")
    min_confidence: float | None = _option("rules", _rate, "Least confidence, from 0 to 1.")
    min_lift: float | None = _option("rules", _number(0), "Least lift.")
    min_interest: float | None = _option("rules", _number(-1, 1), "Least leverage.")
    min_cpir: float | None = _option("rules", _number(-1, 1), "Least CPIR.")
    max_length: int | None = _option("all", whole(1), "Most items in a rule or itemset.")
    max_consequent: int | None = _option("rules", whole(1), "Most items in the consequent.")
    antecedent: tuple[Any, ...] | None = _option("rules", _listed, "An item or column allowed in the antecedent.")
    consequent: tuple[Any, ...] | None = _option("rules", _listed, "An item or column allowed in the consequent.")
    exclude: tuple[Any, ...] | None = _option("all", _listed, "An item or column barred from both sides.")
    kind: str = _option("itemsets", _choice("frequent", "closed", "maximal"), "Which itemsets to give.", "frequent")
    top_k: int | None = _option("ranking", whole(1, 10_000_000), "Keep only the best so many.")
    rank_by: str = _option("ranking", _choice(*RANKINGS), "What best means.", "leverage")
    max_per_item: int | None = _option("findings", whole(1), "Most findings about any one item.")
    non_redundant: bool = _option("pruning", _flag, "Drop a rule when a simpler one is at least as confident.", False)
    significance: float | None = _option("rules", _share, "Error rate of the guard against chance rules.")
    forms: tuple[str, ...] = _option("negation", _forms, "Negative form: 'X=>~Y', '~X=>Y' or '~X=>~Y'.", ("X=>~Y",))
    max_joint_support: float | None = _option("negation", _share, "Negative rules: X with Y must be rarer than this.")
    adjustment: str = _option("context", _choice("normal", "rescale", "paper"), "How context is allowed for.", "normal")
    show_dropped: bool = _option("context", _flag, "Context rules: also list those that context drops.", False)
    method: str = _option("pareto", _choice(AUTO, "exact", "evolve"), "How to find the Pareto front.", AUTO)
    seed: int = _option("pareto", whole(0), "The evolution's random seed.", 0)
    population: int = _option("pareto", whole(2, 100_000), "The size of the evolution's population.", 200)
    generations: int = _option("pareto", whole(1, 100_000), "The evolution's most generations.", 200)
    crossover: float = _option("pareto", _rate, "The evolution's crossover rate.", 0.9)
    mutation: float = _option("pareto", _rate, "The evolution's mutation rate.", 0.9)
    confidence_weight: float = _option("pareto", _rate, "Confidence's share in interestingness.", 0.5)
    max_results: int = _option("all", whole(1, 100_000_000), "Stop past this many results.", 10_000_000)
    snapshot: bool = _option("all", _flag, "Mine an index as it was built, without looking at its source.", False)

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


OPTIONS = {option.name: option for option in fields(Options)}


def check_value(name: str, value: Any) -> Any:
    option = OPTIONS[name]
    return option.default if value is None else option.metadata["check"](name, value)
