"""What a query gathered for a job."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import pyarrow as pa

from dbmine.miners.search.runner import Runner
from dbmine.runtime.arrow import table_of
from dbmine.runtime.listener import Listener


@dataclass(frozen=True)
class Inputs:
    facts: dict[str, Any]  # Small values.
    tables: dict[str, pa.Table]
    listener: Listener

    @classmethod
    def unpack(cls, facts: pa.StructScalar, tables: pa.StructScalar, listener: Listener) -> Self:
        given = tables.items() if tables.is_valid else ()
        return cls(facts.as_py(), {name: table_of(lists) for name, lists in given}, listener)

    @cached_property
    def runner(self) -> Runner:
        return Runner(self.facts["threads"])

    def numbers(self, table: str, *columns: str) -> list[Any]:
        return [self.tables[table][column].to_numpy() for column in columns]
