"""dbmine demo"""

from pathlib import Path
from textwrap import dedent
from typing import Annotated

from typer import Option

from dbmine.errors import Error

_INDEX = """
    CREATE MINING INDEX baskets ON sales BASKET order_id ITEM product
    CUSTOMER customer_id KEEP (store, month(day) AS month);"""
_TOUR = {
    "What sells together, and what does not? Big trips and one shopper's habits are allowed for.": """
        MINE FINDINGS FROM baskets WITH (top_k = 12);""",
    "Mince pies and de-icer? Ask what explains that.": """
        WITH odd AS (SELECT ['mince pies'] AS antecedent, ['de-icer'] AS consequent)
        SELECT context, adjusted_lift, explained FROM explain_rules('baskets', 'odd');""",
    "Both just sell in December. Compare only orders of one month, and the false rule falls away.": """
        MINE FINDINGS FROM baskets GIVEN month WITH (top_k = 12);""",
    "Findings are a table. Which pairs bring the most revenue beyond chance?": """
        SELECT rule, round((count - expected_count) * price) AS excess_revenue
        FROM (MINE FINDINGS FROM baskets GIVEN month) JOIN products ON product = consequent[1]
        ORDER BY excess_revenue DESC LIMIT 3;""",
}


def demo(save: Annotated[Path | None, Option(help="Keep the shop in this new DuckDB file.")] = None) -> None:
    """Make a small shop, index it and mine it, showing the SQL."""
    from rich.console import Console
    from rich.syntax import Syntax

    from dbmine import connect
    from dbmine.cli import display
    from dbmine.cli.shop import load_shop

    if save and save.exists():
        raise Error(f"{save} exists already. Choose a new name for the shop.")
    console = Console()

    def introduce(heading: str, statement: str) -> str:
        console.print(f"\n{heading}\n", style="bold", highlight=False)
        console.print(Syntax(dedent(statement).strip(), "sql", theme="ansi_dark", word_wrap=True), "")
        return statement

    with connect(save or ":memory:") as db:
        load_shop(db)
        sales = db.sql("FROM sales")
        summary = db.sql(introduce(f"A made-up shop with {len(sales):,} order lines. One scan indexes them.", _INDEX))
        display.print_table(summary.select("name", "baskets", "items", "bytes"))
        for question, statement in _TOUR.items():
            display.print_table(db.sql(introduce(question, statement)), brief=True)
    console.print("\nNext, try a file of your own: dbmine mine FILE", highlight=False)
