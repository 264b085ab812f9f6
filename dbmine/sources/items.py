"""The SQL that turns a source's values into numbered items. A build stages these steps; direct mining chains them."""

import json
from dataclasses import dataclass

from dbmine.language.syntax import Hierarchy
from dbmine.runtime.listener import TOKEN
from dbmine.runtime.sqltext import commas, literal, template
from dbmine.sources.rows import SourceRows


def hierarchy_rows(hierarchy: Hierarchy) -> str:
    return f"SELECT {hierarchy.child} AS child, {hierarchy.parent} AS parent FROM {hierarchy.source.sql}"


@dataclass(frozen=True)
class ItemQueries:
    source_rows: SourceRows
    hierarchy: str | None  # A FROM item with the columns child and parent.

    @property
    def _value(self) -> list[str]:
        return ["dbmine_column", "dbmine_value"] if self.source_rows.shape.wide else ["dbmine_value"]

    @property
    def is_mapped(self) -> bool:
        """Whether items differ from the values that they come from."""
        return self.source_rows.shape.wide or self.hierarchy is not None

    def cells(self, rows: str) -> str:
        """A row for each value in each row that has a key."""
        source_rows, keys = self.source_rows, commas(self.source_rows.keys)
        if source_rows.shape.wide:
            cells = template("steps/cells", keys=keys, rows=rows, has_key=source_rows.has_key)
            return cells + " WHERE dbmine_value NOT IN ('false', '0')" * (source_rows.shape.kind == "FLAGS")
        value = "unnest(dbmine_value)" if source_rows.shape.kind == "ITEMS" else "dbmine_value"
        return f"SELECT {keys}, {value} AS dbmine_value FROM {rows} WHERE {source_rows.has_key}"

    def dictionary(self, rows: str, cells: str) -> dict[str, str]:
        """Steps that end in dbmine_dictionary: each distinct value, its number of cells, and its items."""
        shape, value = self.source_rows.shape, commas(self._value)
        leaves = f"SELECT {value}, count(*) AS count FROM {cells} WHERE dbmine_value IS NOT NULL GROUP BY {value}"
        if shape.wide:
            bins = {column.expression.name: column.bins for column in shape.columns}
            how = json.dumps({"flags": shape.kind == "FLAGS", "bins": bins, "missing": shape.missing})
            leaves = template("steps/labels", values=leaves, rows=rows, how=literal(how), token=TOKEN)
        else:
            leaves = f"SELECT *, dbmine_value AS item FROM ({leaves})"
        if self.hierarchy is None:
            return {"dbmine_dictionary": leaves}
        return {
            "dbmine_leaves": leaves,
            "dbmine_lineage": template("steps/lineage", hierarchy=self.hierarchy),
            "dbmine_dictionary": template("steps/ancestry", value=value),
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

    def entries(self, cells: str, baskets: str, items: str) -> str:
        """A (position, id) row for each cell and each of its items."""
        codes = f"SELECT item AS dbmine_value, id FROM {items}"
        if self.is_mapped:
            codes = f"SELECT {commas(self._value)}, id FROM dbmine_dictionary JOIN {items} USING (item)"
        return (
            f"SELECT basket.dbmine_position AS position, id\nFROM {cells} AS cell"
            f"\nJOIN ({codes}) USING ({commas(self._value)})"
            f"\nJOIN {baskets} AS basket ON {self.source_rows.same_basket('cell', 'basket')}"
        )
