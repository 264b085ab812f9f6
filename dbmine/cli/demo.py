"""dbmine demo"""

from pathlib import Path
from textwrap import dedent
from typing import Annotated

from typer import Option

from dbmine.errors import Error

_INDEX = "CREATE MINING INDEX baskets ON sales BASKET order_id ITEM product KEEP (store);"
_TOUR = {
    "What sells together, and what is the second item worth?": """
        SELECT r.antecedent, r.consequent, r.count, r.confidence, r.lift, p.price
        FROM (MINE RULES FROM baskets WITH (top_k = 10, min_confidence = 0.5)) AS r
        JOIN products AS p ON p.product = r.consequent[1]
        ORDER BY r.leverage DESC;""",
    "What do shoppers avoid buying together?": """
        MINE NEGATIVE RULES FROM baskets WITH (top_k = 4, max_length = 2);""",
    "Which rule stands out in each store?": """
        MINE RULES FROM baskets PER store WITH (top_k = 1, rank_by = 'lift', max_length = 2);""",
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
