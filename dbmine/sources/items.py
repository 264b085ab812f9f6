"""The SQL that turns a source's values into numbered items. A build stages these steps; direct mining chains them."""

from dataclasses import dataclass
from typing import NamedTuple

from dbmine.language.syntax import Bins, Hierarchy, Shape
from dbmine.runtime.sqltext import commas, template
from dbmine.sources.rows import SourceRows


def hierarchy_rows(hierarchy: Hierarchy) -> str:
    return f"SELECT {hierarchy.child} AS child, {hierarchy.parent} AS parent FROM {hierarchy.source.sql}"


class WideRules(NamedTuple):
    """What a wide shape says about its values."""

    flags: bool
    bins: dict[str, Bins]
    missing: tuple[str, ...]
    star_bins: int | str | None  # For the ordered columns that are not listed.
    fine: bool

    @classmethod
    def of(cls, shape: Shape, fine: bool = False) -> "WideRules":
        return cls(
            shape.kind == "FLAGS",
            {column.expression.name: column.bins for column in shape.columns},
            shape.missing,
            shape.star_bins,
            fine,
        )


@dataclass(frozen=True)
class ItemQueries:
    source_rows: SourceRows
    hierarchy: str | None  # A FROM item with the columns child and parent.

    @property
    def is_mapped(self) -> bool:
        """Whether items differ from the values that they come from."""
        return self.source_rows.shape.wide or self.hierarchy is not None

    def cells(self, rows: str) -> str:
        """A row for each value in each row that has a key. A wide table's cells are read in sources.wide instead."""
        value = "unnest(dbmine_value)" if self.source_rows.shape.kind == "ITEMS" else "dbmine_value"
        keys = commas(self.source_rows.keys)
        return f"SELECT {keys}, {value} AS dbmine_value FROM {rows} WHERE {self.source_rows.has_key}"

    def leaves(self, rows: str) -> str:
        """Each distinct value as an item, with its number of cells."""
        return f"""SELECT dbmine_value, count(*) AS count, dbmine_value AS item FROM ({self.cells(rows)})
            WHERE dbmine_value IS NOT NULL GROUP BY dbmine_value"""

    def dictionary(self, leaves: str) -> dict[str, str]:
        """Steps that end in dbmine_dictionary: each leaf's value and count, with each of its items."""
        if self.hierarchy is None:
            return {"dbmine_dictionary": leaves}
        return {
            "dbmine_leaves": leaves,
            "dbmine_lineage": template("steps/lineage", hierarchy=self.hierarchy),
            "dbmine_dictionary": template("steps/ancestry"),
        }

    @property
    def cycle(self) -> str:
        """A scalar subquery for the complaint about a cycle in the hierarchy, or NULL."""
        return template("steps/cycle") if self.hierarchy else "NULL::VARCHAR"

    @property
    def cell_counts(self) -> str:
        """Each item with its number of cells, which is at least its number of baskets."""
        if self.is_mapped:
            return "SELECT item, sum(count)::BIGINT AS count FROM dbmine_dictionary GROUP BY item"
        return "SELECT item, count FROM dbmine_dictionary"

    def items(self, counts: str) -> str:
        """The items of `counts`, numbered in their sort order, with what is known about each."""
        numbered = f"SELECT (row_number() OVER (ORDER BY item ASC))::INTEGER AS id, * FROM ({counts})"
        details = "NULL::VARCHAR AS column_name, NULL::VARCHAR AS value, NULL::DOUBLE AS low, NULL::DOUBLE AS high"
        items = f"SELECT *, {details} FROM ({numbered})"
        if self.source_rows.shape.wide:
            details = "SELECT DISTINCT ON (item) item, column_name, value, low, high FROM dbmine_dictionary"
            items = f"FROM ({numbered}) LEFT JOIN ({details} WHERE column_name IS NOT NULL) USING (item)"
        if self.hierarchy:
            return template("steps/ancestors", items=items)
        return f"SELECT *, NULL::INTEGER[] AS ancestors FROM ({items})"

    def codes(self, items: str) -> str:
        """Each value with the id of each of its items."""
        if self.is_mapped:
            return f"SELECT dbmine_value, id FROM dbmine_dictionary JOIN {items} USING (item)"
        return f"SELECT item AS dbmine_value, id FROM {items}"

    def entries(self, rows: str, baskets: str, items: str) -> str:
        """A (position, id) row for each cell and each of its items."""
        return (
            f"SELECT basket.dbmine_position AS position, id\nFROM ({self.cells(rows)}) AS cell"
            f"\nJOIN ({self.codes(items)}) USING (dbmine_value)"
            f"\nJOIN {baskets} AS basket ON {self.source_rows.same_basket('cell', 'basket')}"
        )
