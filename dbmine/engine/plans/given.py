"""SQL for a user's table of rules: its negations, the items that it mentions, and the group that each rule is for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from dbmine.engine.plans.mining import result_names
from dbmine.errors import Error, nearest
from dbmine.language.arguments import Arguments
from dbmine.miners import MINERS
from dbmine.runtime.sqltext import commas, literal, quote

SIDES = ("antecedent", "consequent")
NEGATIONS = ("antecedent_negated", "consequent_negated")
# They say what a rule is, where the other columns say how it counted.
_VERDICTS = ("context_effect", "rule", "direction")

# A given item in the type of the known ones; NULL if the cast would round it, as 1.4 to 1.
_CAST = "TRY(cast_to_type(given.item, known.item))"
GIVEN_AS_KNOWN = f"""CASE
    WHEN typeof(known.item) = 'VARCHAR' OR typeof(given.item) = typeof(known.item) THEN {_CAST}
    WHEN coalesce(TRY_CAST(given.item::VARCHAR AS DOUBLE) = TRY_CAST({_CAST}::VARCHAR AS DOUBLE), true) THEN {_CAST}
END"""


@cache
def counted_columns() -> list[str]:
    """The counts and measures of every kind of rule."""
    results = [names for names in map(result_names, MINERS.values()) if "antecedent" in names]
    return sorted({name for names in results for name in names} - {*SIDES, *NEGATIONS, *_VERDICTS})


def check_columns(arguments: Arguments, argument: str, columns: Sequence[str], *needed: str) -> None:
    for name in needed:
        if name.lower() not in map(str.lower, columns):
            hint = nearest(name, columns, close=True)
            table = quote(arguments.text(argument))
            raise Error(f"{argument} needs a column named {name}, but {table} has only {commas(columns)}.{hint}")


def mentions(*columns: str) -> str:
    """A row for each item of each side of dbmine_rules."""
    rule = "dbmine_rule::INTEGER AS rule"
    selects = (
        f"SELECT {rule}, {side} AS side, unnest(coalesce({column}, [NULL])) AS item FROM dbmine_rules"
        for side, column in enumerate(columns)
    )
    return " UNION ALL ".join(selects)


@dataclass(frozen=True)
class GivenRules:
    """The argument `rules`, beside the baskets or carts that they are to be applied to."""

    arguments: Arguments
    columns: Sequence[str]
    others: Sequence[str]  # The columns of those baskets or carts that could name a group.

    def __post_init__(self) -> None:
        check_columns(self.arguments, "rules", self.columns, *SIDES)

    def optional(self, column: str, default: str) -> str:
        value = quote(column) + "::VARCHAR" * default.startswith("'")
        return f"coalesce({value}, {default})" if column in map(str.lower, self.columns) else default

    @property
    def rows(self) -> str:
        negations = commas(f"{self.optional(column, 'false')}::BOOLEAN AS dbmine_{column}" for column in NEGATIONS)
        return f"SELECT {negations}, * FROM {self.arguments.table('rules')}"

    @property
    def _labels(self) -> list[str]:
        reserved = {*SIDES, *NEGATIONS, *_VERDICTS, *counted_columns()}
        return [name for name in self.columns if name.lower() not in reserved]

    def _leads(self, name: str) -> bool:
        """PER columns stand before the rule."""
        return self.columns.index(name) < [column.lower() for column in self.columns].index("antecedent")

    @property
    def groups(self) -> list[str]:
        """The columns that both tables have, but for those that the call splits by afresh. per := [] means none."""
        if self.arguments.values.get("per") == []:
            return []
        shared = {name.lower() for name in self.others} - {group.name.lower() for group in self.arguments.per}
        return [name for name in self._labels if name.lower() in shared]

    def names_group(self, name: str, other: str) -> str:
        """A test on the other table's column. An amount after the rule, such as its revenue, is no group."""
        return (
            "true"
            if self._leads(name)
            else f"NOT regexp_full_match(typeof({other}), 'FLOAT|DOUBLE|U?HUGEINT|DECIMAL.*')"
        )

    def mixed_groups(self, lacking: str) -> str:
        """The complaint, or NULL, if dbmine_rules were mined by groups that the other table cannot tell apart."""
        unmatched = [name for name in self._labels if self._leads(name) and name not in self.groups]
        if (
            self.arguments.values.get("per") is not None
            or not unmatched
            or "baskets" not in map(str.lower, self.columns)
        ):
            return "NULL"
        group = ["0", *map(quote, self.groups)]
        rule = [*group, *SIDES, *(f"dbmine_{column}" for column in NEGATIONS)]
        sizes_differ = f"count(DISTINCT row({commas(group)}, baskets)) > count(DISTINCT row({commas(group)}))"
        complaint = (
            f"These rules seem to have been mined PER {commas(unmatched)}, which {lacking}. Add it, or pass one"
            " group's rules, or say per := [] to apply every rule everywhere."
        )
        repeats = f"count(*) > count(DISTINCT row({commas(rule)}))"
        return f"(SELECT CASE WHEN {sizes_differ} OR {repeats} THEN {literal(complaint)} END FROM dbmine_rules)"
