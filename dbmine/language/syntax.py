"""What the parser makes. Expressions stay SQL text, for DuckDB to read."""

from dataclasses import dataclass

from dbmine.sqltext import Name, quote

NO_BINS = "none"


@dataclass(frozen=True)
class Source:
    sql: str
    name: Name | None = None  # Set for a table, view, frame or index.

    @property
    def table(self) -> str:
        return self.name[-1] if self.name else "dbmine_source"


@dataclass(frozen=True)
class Expression:
    sql: str
    column: str | None = None  # Set when the expression is just a column.
    alias: str | None = None

    @classmethod
    def of_column(cls, name: str) -> "Expression":
        return cls(quote(name), name)

    @property
    def name(self) -> str:
        return self.alias or self.column or self.sql


@dataclass(frozen=True)
class WideColumn:
    expression: Expression
    bins: int | tuple[str, ...] | str | None = None  # A number of quantiles, explicit edges, or NO_BINS.


@dataclass(frozen=True)
class Hierarchy:
    source: Source
    child: str
    parent: str


@dataclass(frozen=True)
class Shape:
    kind: str  # ITEM, ITEMS, COLUMNS or FLAGS
    keys: tuple[Expression, ...] = ()
    value: str = ""  # For ITEM and ITEMS.
    columns: tuple[WideColumn, ...] = ()
    star: bool = False
    excluded: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    keep: tuple[Expression, ...] = ()
    hierarchy: Hierarchy | None = None
    text: str = ""

    @property
    def wide(self) -> bool:
        return self.kind in ("COLUMNS", "FLAGS")


@dataclass(frozen=True)
class Range:
    value: Expression
    low: str = "NULL"
    high: str = "NULL"


@dataclass(frozen=True)
class Mine:
    miner: str
    source: Source
    shape: Shape | None
    filter: str | None
    per: tuple[str, ...]
    context: str | None
    options: dict[str, str]


@dataclass(frozen=True)
class CreateIndex:
    name: Name
    source: Source
    shape: Shape
    filter: str | None
    replace: bool
    temporary: bool
    if_not_exists: bool


@dataclass(frozen=True)
class RefreshIndex:
    name: Name


@dataclass(frozen=True)
class DropIndex:
    name: Name
    if_exists: bool


@dataclass(frozen=True)
class ShowIndexes:
    pass


Command = CreateIndex | RefreshIndex | DropIndex | ShowIndexes
