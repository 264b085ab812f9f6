"""The SQL for WHERE, PER, GIVEN and CONTEXT: which baskets to mine, their groups and strata, and the unusual."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from dbmine.errors import Error
from dbmine.language.expressions import is_aggregate
from dbmine.language.syntax import Expression, Range
from dbmine.runtime import types
from dbmine.runtime.sqltext import commas, literal, quote, split_name, template

# DuckDB names a table when it lacks a column, so on a plain connection this alias is the advice.
_KEPT = quote("kept columns (add others with KEEP)")


def customers(baskets: str, condition: str = "true") -> str:
    """A table for a job: the baskets that have a customer. It is empty if there is no such column."""
    customer = "coalesce(*COLUMNS(lambda name: lower(name) IN ('dbmine_customer', 'dbmine_none')))"
    everyone = f"SELECT dbmine_position, {customer} AS value FROM (SELECT *, NULL AS dbmine_none FROM {baskets})"
    values = f"(FROM ({everyone}) WHERE value IS NOT NULL AND {condition})"
    return template("steps/numbered", values=values)


def _qualified(expression: Expression, table: str) -> str:
    """A bare column gets its table's name, so that it cannot be taken from the query around."""
    is_bare = expression.column and len(split_name(expression.sql)) == 1
    return f"{table}.{quote(expression.column or '')}" if is_bare else expression.sql


@dataclass(frozen=True)
class Selection:
    filter: str | None = None
    per: tuple[Expression, ...] = ()
    context: tuple[Range, ...] = ()
    given: tuple[Expression, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.filter or self.per or self.context)

    @property
    def context_sql(self) -> list[str]:
        return [sql for limits in self.context for sql in (limits.value.sql, limits.low, limits.high)]

    @property
    def text(self) -> str:
        return commas([self.filter or "true", *(group.sql for group in (*self.per, *self.given)), *self.context_sql])

    def steps(self, baskets: str, alias: str) -> dict[str, str]:
        if not self and not self.given:
            return {}
        columns = ["dbmine_position"]
        expressions = [*self.context_sql, *(group.sql for group in (*self.per, *self.given))]
        for sql in filter(is_aggregate, expressions):
            raise Error(
                f"PER, GIVEN and CONTEXT have a value per basket, so {sql} must be kept first: KEEP ({sql} AS name)."
            )
        kept = quote(alias) if any(re.search(r'[\w"]\.[^\d]', sql) for sql in expressions) else _KEPT
        if self.per:
            fields = commas(f"{quote(group.name)} := {_qualified(group, kept)}" for group in self.per)
            columns.append(f"struct_pack({fields}) AS part")
        if self.given:
            columns.append(f"row({commas(_qualified(group, kept) for group in self.given)}) AS stratum")
        for number, limits in enumerate(self.context):
            value = _qualified(limits.value, kept)
            columns += [
                f"{value} AS value_{number}",
                f"{limits.low} AS low_{number}",
                f"{limits.high} AS high_{number}",
            ]
        chosen = f"FROM {baskets} AS {quote(alias)}" + (f" WHERE {self.filter}" if self.filter else "")
        steps = {"dbmine_chosen": f"SELECT {commas(columns)} FROM ({chosen}) AS {kept}"}
        if self.per:
            steps["dbmine_groups"] = (
                "SELECT part, (row_number() OVER (ORDER BY part ASC))::INTEGER AS number"
                " FROM (SELECT DISTINCT part FROM dbmine_chosen)"
            )
        return steps

    @property
    def tables(self) -> dict[str, str]:
        """For a job: a row for each chosen basket."""
        columns, source = ["dbmine_position AS position"], "dbmine_chosen"
        if self.per:
            columns.append("groups.number AS part")
            source += " AS chosen JOIN dbmine_groups AS groups ON chosen.part IS NOT DISTINCT FROM groups.part"
        columns += [
            template("steps/context_gap", n=number, is_condition=limits.is_condition, number=types.NUMBER)
            for number, limits in enumerate(self.context)
        ]
        tables = {"selection": f"SELECT {commas(columns)} FROM {source}"} if self else {}
        if self.given:
            tables["strata"] = template(
                "steps/numbered", values="(SELECT dbmine_position, stratum AS value FROM dbmine_chosen)"
            )
        return tables

    @property
    def facts(self) -> dict[str, str]:
        facts = {}
        if self.per:
            names = commas(
                f"{literal(group.name + ' = ')} || coalesce(dbmine_groups.part.{quote(group.name)}::VARCHAR, 'NULL')"
                for group in self.per
            )
            facts["groups"] = f"(SELECT list(concat_ws(', ', {names}) ORDER BY number ASC) FROM dbmine_groups)"
        if self.context:
            variables = (
                template("steps/context", name=literal(limits.value.name), is_condition=limits.is_condition, n=number)
                for number, limits in enumerate(self.context)
            )
            facts["context"] = f"(SELECT [{commas(variables)}] FROM dbmine_chosen)"
        return facts

    @property
    def parts(self) -> str:
        """The groups' values, as a list that a result's `part` indexes."""
        return "(SELECT list(part ORDER BY number ASC) FROM dbmine_groups)" if self.per else "NULL"

    def per_columns(self, reserved: Sequence[str]) -> list[str]:
        names = [group.name.lower() for group in self.per]
        for name in names:
            if name in reserved or names.count(name) > 1:
                raise Error(
                    f"PER {name} would give the result two columns of that name. Keep it under another with AS."
                )
        return [f"dbmine_parts[part].{quote(group.name)} AS {quote(group.name)}" for group in self.per]
