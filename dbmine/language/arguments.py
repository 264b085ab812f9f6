"""Reads the arguments of a table function that decide the form of its query."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, TypeVar

from dbmine.errors import Error
from dbmine.language.cursor import Cursor
from dbmine.language.shapes import parse_ranges, parse_shape
from dbmine.language.syntax import Expression, Question, Range, Shape, Source, WideColumn
from dbmine.language.tokens import Kind
from dbmine.miners import MINERS, check_clause, options
from dbmine.runtime.sqltext import Name, literal, quote, split_name

T = TypeVar("T")

_SHAPE_ARGUMENTS = ("item", "items", "columns", "flags", "shape")


@dataclass(frozen=True)
class Arguments:
    values: dict[str, Any]
    columns: tuple[tuple[str, ...], ...] = ()  # Of the tables that the planner asked about.
    may_skip: frozenset[str] = frozenset()  # The index's checks that are known to pass.

    def text(self, argument: str) -> str:
        value = self.values[argument]
        if not isinstance(value, str) or not value:
            raise Error(f"{argument} must be a name in single quotes, not {'NULL' if value is None else repr(value)}.")
        return value

    def name(self, argument: str) -> Name:
        return split_name(self.text(argument))

    def table(self, argument: str) -> str:
        return quote(*self.name(argument))

    def names(self, argument: str) -> tuple[str, ...]:
        """A column's name, or a list of them."""
        value = self.values.get(argument)
        names = [] if value is None else value if isinstance(value, list) else [value]
        if not all(isinstance(name, str) and name for name in names):
            raise Error(f"{argument} must be a column's name or a list of names, not {value!r}.")
        return tuple(names)

    def _parse(self, argument: str, parse: Callable[[Cursor], T]) -> T:
        try:
            cursor = Cursor(self.text(argument))
            parsed = parse(cursor)
            if cursor.peek().kind is not Kind.END:
                cursor.expected("the end")
        except Error as error:
            raise Error(f"In {argument} := {self.values[argument]!r}: {error}") from None
        return parsed

    @property
    def snapshot(self) -> bool:
        return options.check_value("snapshot", self.values.get("snapshot"))

    @property
    def filter(self) -> str | None:
        if self.values.get("filter") is None:
            return None
        return self._parse("filter", lambda cursor: cursor.expression("a condition")).sql

    def groups(self, argument: str) -> tuple[Expression, ...]:
        """Columns by name, or a struct of names and their SQL."""
        named = self.values.get(argument)
        if not isinstance(named, dict):
            return tuple(map(Expression.of_column, self.names(argument)))
        expressions = {
            name: Arguments(named)._parse(name, lambda cursor: cursor.expression("an expression")) for name in named
        }
        return tuple(replace(found, alias=None if found.name == name else name) for name, found in expressions.items())

    @property
    def per(self) -> tuple[Expression, ...]:
        return self.groups("per")

    @property
    def question(self) -> Question:
        """Its other options are values that only the running query knows."""
        miner, given, context = MINERS[self.values["miner"]], self.groups("given"), tuple(self.context)
        for clause in compress(("GIVEN", "CONTEXT"), (given, context)):
            check_clause(miner, clause)
        shape = self.shape
        if self.values.get("customer") is not None:
            if shape is None:
                raise Error("customer goes with a source and its shape. An index gets its CUSTOMER when it is created.")
            shape = replace(shape, customer=Expression.of_column(self.text("customer")))
        source = Source(self.table("source"), self.name("source"))
        return Question(miner, source, shape, self.filter, self.per, given, context, {"snapshot": str(self.snapshot)})

    @property
    def context(self) -> list[Range]:
        context = self.values.get("context")
        if not isinstance(context, dict):
            return [] if context is None else self._parse("context", parse_ranges)
        for name, limits in context.items():
            if not isinstance(limits, list) or len(limits) != 2:
                raise Error(f"The context range of {name} must be [low, high], with NULL for no limit, not {limits!r}.")
        return [Range(Expression.of_column(name), literal(low), literal(high)) for name, (low, high) in context.items()]

    @property
    def shape(self) -> Shape | None:
        """None when the source is an index."""
        given = [argument for argument in _SHAPE_ARGUMENTS if self.values.get(argument) is not None]
        keys = tuple(map(Expression.of_column, self.names("basket")))
        if len(given) > 1 or (given == ["shape"] and keys):
            raise Error("Give one of item, items, columns and flags, with basket if needed; or give shape alone.")
        if self.values.get("missing") is not None and given not in (["columns"], ["flags"]):
            raise Error("missing goes with columns or flags.")
        if not given:
            if keys:
                raise Error("basket needs one of item, items, columns or flags beside it.")
            return None
        (argument,) = given
        if argument == "shape":
            return self._parse("shape", parse_shape)
        if argument == "item" and not keys:
            raise Error("item needs a key beside it, as in basket := 'order_id'. For a list per row, use items.")
        if argument in ("item", "items"):
            return Shape(argument.upper(), keys, quote(self.text(argument)))
        names, missing = self.names(argument), self.values.get("missing")
        if not names:
            raise Error(f"{argument} is empty. List some columns, or give '*'.")
        columns = tuple(WideColumn(Expression.of_column(name)) for name in names if name != "*")
        markers = missing if isinstance(missing, list) else [missing] * (missing is not None)
        return Shape(argument.upper(), keys, columns=columns, star="*" in names, missing=tuple(map(str, markers)))
