"""The SQL that reads a source in a shape, and groups its rows into baskets."""

from dataclasses import dataclass, replace
from functools import cached_property

from dbmine.errors import Error
from dbmine.language.expressions import columns_in, has_subquery, is_aggregate, without_schema
from dbmine.language.syntax import Expression, Question, Shape
from dbmine.runtime.sqltext import commas, literal, quote, show_name


def _distinct(names: list[str]) -> list[str]:
    return list({name.lower(): name for name in names}.values())


def _varying(entry: Expression, is_customer: bool) -> list[str]:
    """The complaint, before and after the basket's key."""
    least = f"min({show_name((entry.column,)) if entry.column else entry.sql}) AS {show_name((entry.name,))}"
    cure = f"CUSTOMER {least}" if is_customer else f"KEEP ({least})"
    return [f"The column {entry.name} varies inside basket ", f". Keep one value per basket with an aggregate: {cure}."]


@dataclass(frozen=True)
class SourceRows:
    """A shape, and the columns that also tell baskets apart when a source is mined PER group."""

    shape: Shape
    table: str  # What the shape may call its source, as in sales.price.
    groups: tuple[Expression, ...] = ()

    @classmethod
    def of_source(cls, question: Question, context: list[str]) -> tuple["SourceRows", Question]:
        """On a source, PER, GIVEN and CONTEXT may use columns that the shape does not keep.

        The question comes back in terms of the columns that the baskets then have.
        """
        shape, table = question.shape, question.source.table
        assert shape
        known = {entry.name.lower() for entry in (*shape.keys, *shape.keep, *filter(None, [shape.customer]))}

        def is_new(group: Expression) -> bool:
            return not known.issuperset(map(str.lower, columns_in(group.sql, table)))

        def renamed(group: Expression, clause: str, place: int) -> Expression:
            """A name of its own, where the user's is taken."""
            return replace(group, alias=f"dbmine_{clause}_{place}") if group.name.lower() in known else group

        def as_kept(
            groups: tuple[Expression, ...], clause: str
        ) -> tuple[tuple[Expression, ...], tuple[Expression, ...]]:
            new = {group: renamed(group, clause, place) for place, group in enumerate(groups) if is_new(group)}
            known.update(entry.name.lower() for entry in new.values())
            asked = (
                replace(Expression.of_column(new[group].name), alias=group.name) if group in new else group
                for group in groups
            )
            return tuple(new.values()), tuple(asked)

        (groups, per), (strata, given) = as_kept(question.per, "per"), as_kept(question.given, "given")
        needed = _distinct([name for sql in context for name in columns_in(sql, table)])
        extra = (Expression.of_column(name) for name in needed if name.lower() not in known)
        source_rows = cls(replace(shape, keep=(*shape.keep, *strata, *extra)), table, groups)
        return source_rows, replace(question, per=per, given=given)

    @cached_property
    def keys(self) -> dict[str, str]:
        """Each key column of the rows, with the name that users see. With no BASKET, it is the row's number."""
        keys = self.shape.keys
        names = [key.alias or key.column or f"basket{f'_{n}' * (len(keys) > 1)}" for n, key in enumerate(keys, 1)]
        taken = any(kept.name.lower() == "basket" for kept in self.shape.keep)
        names = names or ["basket_number" if taken else "basket"]
        return {
            f"dbmine_key_{number}": name for number, name in enumerate([*names, *(group.name for group in self.groups)])
        }

    @property
    def customer(self) -> Expression | None:
        customer = self.shape.customer
        return customer if not customer or customer.column or customer.alias else replace(customer, alias="customer")

    @cached_property
    def kept(self) -> list[tuple[Expression, bool]]:
        """Each kept expression, and whether it is an aggregate."""
        keys = {key.column.lower() for key in self.shape.keys if key.column and not key.alias}
        kept = [entry for entry in self.shape.keep if entry.alias or (entry.column or "").lower() not in keys]
        names = [name.lower() for name in (*self.keys.values(), *(entry.name for entry in kept))]
        is_kept = (
            self.customer and self.customer.column and not self.customer.alias and self.customer.name.lower() in names
        )
        if self.customer and not is_kept:
            kept, names = [*kept, self.customer], [*names, self.customer.name.lower()]
        for name in names:
            if names.count(name) > 1:
                raise Error(f"Two key or kept columns are named {name!r}. Rename one with AS.")
        return [(entry, entry.column is None and is_aggregate(entry.sql)) for entry in kept]

    @property
    def _own_keys(self) -> list[str]:
        return list(self.keys)[: len(self.keys) - len(self.groups)]

    @property
    def has_key(self) -> str:
        return " AND ".join(f"{key} IS NOT NULL" for key in self._own_keys)

    def columns_of(self, entry: Expression) -> list[str]:
        return [entry.column] if entry.column and "." not in entry.sql else columns_in(entry.sql, self.table)

    def _cells(self) -> str:
        shape = self.shape
        fields = [f"{quote(column.expression.name)} := {column.expression.sql}" for column in shape.columns]
        if shape.star:
            bare = [
                entry
                for entry in (
                    *(column.expression for column in shape.columns),
                    *shape.keep,
                    *self.groups,
                    *filter(None, [shape.customer]),
                )
                if entry.column
            ]
            used = [name for entry in (*bare, *shape.keys) for name in self.columns_of(entry)]
            hidden = _distinct([*shape.excluded, *used])
            fields.append(f"*COLUMNS(*{f' EXCLUDE ({commas(map(quote, hidden))})' * bool(hidden)})")
        return f"struct_pack({commas(fields)})"

    @cached_property
    def inputs(self) -> list[str]:
        """The columns that the aggregates in KEEP read."""
        aggregates = [entry for entry, aggregate in self.kept if aggregate]
        for entry in aggregates:
            if has_subquery(entry.sql):
                raise Error(f"The aggregate {entry.name} in KEEP holds a subquery. Join that table in the source.")
        return _distinct([name for entry in aggregates for name in self.columns_of(entry)])

    @cached_property
    def columns(self) -> dict[str, str]:
        """Every value that the baskets depend on. An aggregate's inputs stand for it, since float sums vary."""
        shape = self.shape
        columns = dict(zip(self._own_keys, (key.sql for key in shape.keys), strict=False))
        columns |= dict(zip(list(self.keys)[len(self._own_keys) :], (group.sql for group in self.groups), strict=True))
        columns["dbmine_value"] = self._cells() if shape.wide else shape.value
        for number, (entry, aggregate) in enumerate(self.kept):
            if not aggregate:
                columns[f"dbmine_kept_{number}"] = entry.sql
        if self.inputs:
            columns["dbmine_inputs"] = f"struct_pack({commas(f'{quote(n)} := {quote(n)}' for n in self.inputs)})"
        return columns

    def rows(self, source: str, condition: str | None) -> str:
        columns = commas(f"{sql} AS {name}" for name, sql in self.columns.items())
        return f"SELECT {columns}\nFROM {source}" + (f"\nWHERE {condition}" if condition else "")

    def keyed(self, rows: str) -> str:
        """A FROM item for `rows`, with every key column."""
        return rows if self.shape.keys else f"(SELECT row_number() OVER () AS dbmine_key_0, * FROM {rows})"

    def baskets(self, rows: str, extra: tuple[str, ...] = ()) -> str:
        """A row per basket: its position, keys and kept values, and the complaint if one of those varies in it."""
        columns, varies = [*self.keys, *extra], []
        for number, (entry, aggregate) in enumerate(self.kept):
            kept = f"dbmine_kept_{number}"
            value = without_schema(entry.sql, self.table) if aggregate else f"min({kept})"
            columns.append(f"{value} AS {kept}_value")
            if not aggregate:
                differs = f"min({kept}) IS DISTINCT FROM max({kept}) OR count({kept}) NOT IN (0, count(*))"
                varies.append(f"WHEN {differs} THEN {literal(_varying(entry, entry == self.customer))}")
        if self.inputs:
            rows = f"(SELECT *, unnest(dbmine_inputs) FROM {rows}) AS {quote(self.table)}"
        columns.append(f"CASE {' '.join(varies)} END AS dbmine_varies" if varies else "NULL AS dbmine_varies")
        grouped = f"SELECT {commas(columns)}\nFROM {rows}\nWHERE {self.has_key}\nGROUP BY {commas(self.keys)}"
        return f"SELECT (row_number() OVER () - 1)::INTEGER AS dbmine_position, * FROM (\n{grouped}\n)"

    @property
    def is_row_per_basket(self) -> bool:
        """Then, over a whole source, nothing need be grouped and a basket's position is its row's number less one."""
        return not self.shape.keys and not any(aggregate for _, aggregate in self.kept)

    def rows_as_baskets(self, rows: str) -> str:
        """What `baskets` gives, where `is_row_per_basket`."""
        position = "(dbmine_key_0 - 1)::INTEGER AS dbmine_position"
        kept = (f"dbmine_kept_{number} AS dbmine_kept_{number}_value" for number in range(len(self.kept)))
        return f"SELECT {commas([position, *self.keys, *kept])}, NULL::VARCHAR[] AS dbmine_varies FROM {rows}"

    def named_baskets(self, baskets: str, position: str = "dbmine_position") -> str:
        """`baskets` with the column names that users see."""
        kept = {f"dbmine_kept_{number}_value": entry.name for number, (entry, _) in enumerate(self.kept)}
        columns = commas(f"{column} AS {quote(name)}" for column, name in (self.keys | kept).items())
        if self.customer:  # Again under a name that a query can know without reading the definition.
            (column,) = (
                column for column, name in (self.keys | kept).items() if name.lower() == self.customer.name.lower()
            )
            columns += f", {column} AS dbmine_customer"
        return f"SELECT {position} AS dbmine_position, {columns} FROM {baskets}"

    def variation(self, baskets: str) -> str:
        """A scalar subquery for the complaint about a kept column that varies inside a basket, or NULL."""
        if all(aggregate for _, aggregate in self.kept):
            return "NULL::VARCHAR"
        key = f"concat_ws(', ', {commas(self._own_keys)})"
        return (
            f"(SELECT dbmine_varies[1] || {key} || dbmine_varies[2] FROM {baskets}"
            f" WHERE dbmine_varies IS NOT NULL ORDER BY {commas(self.keys)} LIMIT 1)"
        )

    def placed(self, rows: str, baskets: str) -> str:
        """A FROM item for `rows` with their baskets' positions."""
        return f"{rows} AS cell JOIN {baskets} AS basket ON {self.same_basket('cell', 'basket')}"

    def same_basket(self, left: str, right: str) -> str:
        own = self._own_keys
        tests = (f"{left}.{key} {'=' if key in own else 'IS NOT DISTINCT FROM'} {right}.{key}" for key in self.keys)
        return " AND ".join(tests)
