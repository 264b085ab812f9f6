"""What dbmine must know about a miner. Its statement, function, flags and result types are all made from this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

from dbmine.errors import Error
from dbmine.miners.options import AUTO, OPTIONS, Options, check_value

Columns = dict[str, Any]  # Some rows of a result: for each field an array, or one number for every row.

ITEMS = "INTEGER[]"  # A field of item numbers, which the engine turns back into the source's values.
RULE_FIELDS = {"antecedent": ITEMS, "consequent": ITEMS} | dict.fromkeys(
    ("count", "antecedent_count", "consequent_count", "baskets"), "INTEGER"
)

# A miner that joins a wide table's bins gives each side's ranges as labels, and the engine adds them to its items.
RANGE_FIELDS = {"antecedent_ranges": "VARCHAR[]", "consequent_ranges": "VARCHAR[]"}


@dataclass(frozen=True, eq=False)
class Miner:
    keyword: str  # What follows MINE.
    run: str  # "module:function", imported on first use. It takes a group's Baskets, Options and a Runner.
    fields: dict[str, str]  # What `run` returns, with SQL types. INTEGER fields reach `select` as BIGINT.
    select: str  # The result's columns, as SQL over the fields. $measures stands for a rule's counts and measures.
    derived: str = ""  # Columns made from the fields, which `select` and its $rule_text may use.
    options: tuple[str, ...] = ()  # Options or groups of them, beyond those that every miner takes.
    overrides: dict[str, Any] = field(default_factory=dict)  # The defaults that differ from the options' own.
    clauses: tuple[str, ...] = ()  # Beyond WHERE and PER.
    needs_support: bool = True  # Whether a question must set a support or top_k.
    always_weighs: bool = False  # Whether it needs basket sizes and customers even with significance = NULL.
    compares_groups: bool = False  # If so, `run` gets all groups at once, and gives each row's as `part`, from 1.
    pools: bool = False  # Whether groups may share a search: see search/pooling.py.
    check: Callable[[Options], None] = lambda options: None

    @property
    def name(self) -> str:
        return self.keyword.split()[0].lower()

    @property
    def noun(self) -> str:
        return self.keyword.split()[-1].lower()

    @property
    def function(self) -> str:
        return "mine_" + self.keyword.lower().replace(" ", "_")

    @property
    def sides(self) -> list[str]:
        """The fields that list items."""
        return [name for name, kind in self.fields.items() if kind == ITEMS]

    @property
    def joins_bins(self) -> bool:
        return RANGE_FIELDS.keys() <= self.fields.keys()

    @property
    def defaults(self) -> dict[str, Any]:
        """Each option that the miner takes, with its default."""
        taken = {"all", *self.options}
        return {
            name: self.overrides.get(name, option.default)
            for name, option in OPTIONS.items()
            if taken & {name, option.metadata["group"]}
        }

    @property
    def search(self) -> Callable[..., list[Columns]]:
        return resolve_name(self.run)

    def resolve(self, given: Mapping[str, Any], has_strata: bool = False) -> Options:
        values = self.defaults
        # NULL lifts a limit, and otherwise stands for the default.
        values |= {name: value for name, value in given.items() if value is not None or OPTIONS[name].default is None}
        if values.get("significance") == AUTO:
            unanchored = values.get("top_k") and values["min_support"] is None and values["min_count"] is None
            values["significance"] = 0.05 if unanchored or has_strata else None
        if has_strata and values["significance"] is None and not self.always_weighs:
            raise Error("GIVEN is part of the guard, which significance = NULL turns off. Remove one of the two.")
        options = Options(**{name: check_value(name, value) for name, value in values.items()})
        if "rules" in self.options and options.max_length == 1:
            raise Error("max_length counts the items of the whole rule, so it must be at least 2.")
        self.check(options)
        return options
