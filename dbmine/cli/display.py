"""Results on a terminal, or as CSV when piped."""

import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from dbmine.engine.plans.wording import Wording
from dbmine.export.writers import write_csv
from dbmine.runtime import types
from dbmine.runtime.session import Relation
from dbmine.runtime.sqltext import commas

SCREEN_ROWS = 50
# Left out on a terminal, to keep a rule on one line. Files and pipes get every column.
_DETAILS = {
    *("antecedent_count", "consequent_count", "baskets", "antecedent_negated", "consequent_negated", "leverage"),
    *("conviction", "cpir", "coverage", "expected_count", "joint_count", "normal_count", "normal_confidence"),
    *("adjusted_support", "point", "exact"),
}
_HEADINGS = {
    "antecedent": "if",
    "consequent": "then",
    "comprehensibility": "compreh.",
    "interestingness": "interest.",
    "expected_count": "expected",
    "adjusted_lift": "adj. lift",
    "others_count": "others",
    "others_adjusted_lift": "their lift",
}


def printable(text: str, keep_lines: bool = False) -> str:
    """Control characters in data must not steer the terminal."""
    controls = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]" if keep_lines else r"[\x00-\x1f\x7f-\x9f]"
    return re.sub(controls, lambda match: repr(match[0])[1:-1], text)


def note(message: str) -> None:
    print(printable(message, keep_lines=True), file=sys.stderr)


def _cell(value: Any, brief: bool) -> str:
    if isinstance(value, float) and brief:
        if abs(value) >= 100:
            return f"{value:,.0f}"
        return f"{value:.3f}" if abs(value) >= 0.1 or value == 0 else f"{value:.3g}"
    if isinstance(value, list):
        return f"[{', '.join(map(str, value))}]"
    return "NULL" if value is None else f"{value:.6g}" if isinstance(value, float) and abs(value) < 1e4 else str(value)


def _in_words(result: Relation) -> Relation:
    wording, columns = Wording(result.columns), zip(result.columns, result.types, strict=True)
    sides = [name for name, kind in columns if name in ("antecedent", "consequent", "items") and kind.id == "list"]
    return (
        result.project(f"* REPLACE ({commas(f'{wording.side(side)} AS {side}' for side in sides)})")
        if sides
        else result
    )


def print_table(result: Relation, brief: bool = False, most: int = SCREEN_ROWS) -> None:
    """With `brief`, rules are phrased and only their main measures shown."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    hidden = _DETAILS - {"coverage"} | {"support"} if "point" in result.columns else _DETAILS
    if "evidence" in result.columns:  # Its `rule` says it all.
        hidden = hidden - {"expected_count"} | {"antecedent", "consequent", "direction", "support", "lift"}
    first = (_in_words(result) if brief else result).limit(most + 1).fetchall()
    hidden = hidden | {
        name
        for name in ("customers", "failed_test")
        if all(dict(zip(result.columns, row, strict=True)).get(name) is None for row in first)
    }
    shown = [place for place, column in enumerate(result.columns) if not (brief and column in hidden)]
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    for place in shown:
        column = result.columns[place]
        is_number = bool(re.fullmatch(types.NUMBER, str(result.types[place])))
        heading = Text(printable(_HEADINGS.get(column, column) if brief else column))
        table.add_column(heading, justify="right" if is_number else "left", overflow="fold")
    for values in first[:most]:
        table.add_row(*(Text(printable(_cell(values[place], brief))) for place in shown))
    console = Console()
    if len(shown) * 9 > console.width:
        result.show(max_rows=most, max_width=console.width)  # DuckDB's renderer leaves out columns that cannot fit.
        return
    console.print(table)
    if len(first) > most:
        note(f"These are the first {most} of {len(result):,} rows. Pipe the output, or use --output, for all of them.")


def show(result: Relation, brief: bool = False) -> None:
    if sys.stdout.isatty():
        print_table(result, brief)
        return
    with tempfile.TemporaryDirectory() as folder:
        write_csv(result, path := Path(folder, "result.csv"))
        sys.stdout.flush()
        with path.open("rb") as written:
            shutil.copyfileobj(written, sys.stdout.buffer)
        sys.stdout.flush()
