"""What the parser makes. Expressions stay SQL text, for DuckDB to read."""

from dataclasses import dataclass, field
from typing import Any

from dbmine.miners.declaration import Miner
from dbmine.miners.options import CONSTRAINTS
from dbmine.runtime.origins import Origin
from dbmine.runtime.sqltext import Name, quote

NO_BINS = "none"
Bins = int | tuple[str, ...] | str | None  # A number of quantiles, explicit edges, or NO_BINS.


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
    bins: Bins = None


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
    customer: Expression | None = None
    star_bins: int | str | None = None
    text: str = ""

    @property
    def wide(self) -> bool:
        return self.kind in ("COLUMNS", "FLAGS")

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Shape":
        """Read back what dataclasses.asdict gave. Fields added since then take their defaults."""
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()
        }
        for name in ("keys", "keep"):
            fields[name] = tuple(Expression(**entry) for entry in stored[name])
        fields["columns"] = tuple(
            WideColumn(
                Expression(**column["expression"]), tuple(bins) if isinstance(bins := column["bins"], list) else bins
            )
            for column in stored["columns"]
        )
        fields["customer"] = stored.get("customer") and Expression(**stored["customer"])
        if hierarchy := stored["hierarchy"]:
            fields["hierarchy"] = Hierarchy(Source(hierarchy["source"]["sql"]), hierarchy["child"], hierarchy["parent"])
        return cls(**fields)


@dataclass(frozen=True)
class Range:
    """A context variable with its normal range; or a condition that normal baskets meet."""

    value: Expression
    low: str = "NULL"
    high: str = "NULL"
    is_condition: bool = False

    @property
    def text(self) -> str:
        return f"({self.value.sql})" if self.is_condition else f"{self.value.sql} BETWEEN {self.low} AND {self.high}"


@dataclass(frozen=True)
class Question:
    """What to mine. A statement, a function call, the command line and Spark each make one."""

    miner: Miner
    source: Source
    shape: Shape | None = None  # None for an index.
    filter: str | None = None
    per: tuple[Expression, ...] = ()
    given: tuple[Expression, ...] = ()
    context: tuple[Range, ...] = ()
    options: dict[str, str] = field(default_factory=dict)  # As SQL, since a value may be a subquery.

    @property
    def snapshot(self) -> bool:
        return self.options.get("snapshot", "").lower() == "true"

    @property
    def may_constrain(self) -> bool:
        return any(name in self.options for name in CONSTRAINTS)

    def origin(self, text: str) -> Origin:
        top_k = self.options.get("top_k", str(self.miner.defaults.get("top_k") or "NULL"))
        source = ".".join(self.source.name) if self.source.name else self.source.sql
        return Origin(
            source, " ".join(text.split()), None if top_k.upper() == "NULL" else top_k if top_k.isdigit() else "few"
        )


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
