"""dbmine report RULES"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dbmine.errors import Error


def report(
    rules: Annotated[
        Path, Argument(exists=True, dir_okay=False, help="Rules as CSV, Parquet or JSON, or a DuckDB file.")
    ],
    table: Annotated[
        str | None, Argument(help="In a DuckDB file: a table of rules, or a query or MINE statement.")
    ] = None,
    output: Annotated[Path, Option("--output", "-o", help="The page to write.")] = Path("report.html"),
    title: Annotated[str, Option(help="The page's heading.")] = "Association rules",
) -> None:
    """Draw a table of rules as one HTML page that works offline."""
    from dbmine import connect
    from dbmine.cli import display
    from dbmine.export import writers
    from dbmine.export.report import report as draw
    from dbmine.runtime import origins
    from dbmine.runtime.sqltext import literal, quote, split_name

    if output.suffix.lower() != ".html":
        raise Error(f"A report is a page, so end {output} with .html.")
    writers.check_output(output, rules)
    is_file = rules.name.lower().removesuffix(".gz").endswith((".csv", ".tsv", ".parquet", ".json"))
    if is_file == (table is not None):
        raise Error("Give a file of rules alone, or a database and then a table or query in it.")
    with connect() if is_file else connect(rules, read_only=True) as db:
        if table is None:
            query = f"FROM {literal(str(rules))}"
        else:
            query = table if " " in table.strip() else f"FROM {quote(*split_name(table))}"
        result = db.sql(query)
        if not origins.origin_of(result).source:
            origins.record(result, origins.Origin(rules.name if table is None else f"{table} in {rules.name}"))
        page = draw(result, output, title=title)
    display.note(f"Wrote {page.rules:,} rules to {output}.")
