"""The steps of `dbmine mine`: load the file, write the MINE statement, run it and present the result."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dbmine.cli import display, layouts, reading, writers
from dbmine.cli.flags import in_flag_terms
from dbmine.cli.layouts import Layout
from dbmine.cli.spelling import Spelling, type_columns
from dbmine.database import Database, connect
from dbmine.language.cursor import Cursor
from dbmine.language.expressions import columns_in
from dbmine.language.shapes import parse_ranges
from dbmine.session import Relation
from dbmine.sqltext import commas, literal, quote

DEFAULT_TOP = 20
_STATEMENTS = {"negative": "NEGATIVE RULES", "context": "CONTEXT RULES", "pareto": "PARETO RULES"}


@dataclass(frozen=True)
class Question:
    miner: str
    options: dict[str, Any]
    where: str | None
    per: list[str]
    context: list[str]

    @property
    def takes_default_top(self) -> bool:
        is_limited = self.options.keys() & {"min_support", "min_count", "top_k"}
        return self.miner not in ("pareto", "stages") and not is_limited

    @property
    def measure(self) -> str:
        return "support" if self.miner == "itemsets" else self.options.get("rank_by") or "leverage"


def _context_columns(db: Database, question: Question) -> list[str]:
    ranges = [limits for text in question.context for limits in parse_ranges(Cursor(text))]
    return [layouts.find_column(db, name) for limits in ranges for name in columns_in(limits.value.sql)]


def _type_text(db: Database, layout: Layout, question: Question, spelling: Spelling) -> None:
    filtered = [layouts.find_column(db, name) for name in columns_in(question.where or "true")]
    binned = [column for column, bins in layout.bins.items() if bins.lower() != "none"]
    computed = [*filtered, *_context_columns(db, question), *binned]
    itemised = [column for column in layout.columns if layout.kind == "wide" and column not in layout.bins]
    type_columns(db, computed, itemised, spelling)


def _ordering(question: Question, options: dict[str, Any]) -> str:
    """Ranked results come in order already."""
    if question.miner in ("pareto", "stages") or options.get("top_k"):
        return ""
    best = "count DESC, items" if question.miner == "itemsets" else f"{question.measure} DESC, antecedent, consequent"
    return f"ORDER BY {commas([*map(quote, question.per), best])}"


def _statement(shape: str, question: Question) -> str:
    options = question.options | ({"top_k": DEFAULT_TOP} if question.takes_default_top else {})
    clauses = [
        f"MINE {_STATEMENTS.get(question.miner, question.miner)} FROM {reading.TABLE} {shape}",
        f"WHERE ({question.where}\n)" if question.where else "",
        f"PER {commas(map(quote, question.per))}" if question.per else "",
        f"CONTEXT ({commas(question.context)})" if question.context else "",
        f"WITH ({commas(f'{name} = {literal(value)}' for name, value in options.items())})",
        _ordering(question, options),
    ]
    return " ".join(clauses)


def _present(result: Relation, question: Question, output: Path | None, is_explained: bool) -> None:
    noun, size = question.miner if question.miner in ("itemsets", "stages") else "rules", len(result)
    if question.takes_default_top and size:
        each = " in each group" if question.per else ""
        display.note(
            f"The top {DEFAULT_TOP} {noun} by {question.measure}{each}. For others, see --top-k and --min-support."
        )
    if output:
        writers.write(result, output)
        display.note(f"Wrote {size:,} {noun} to {output}.")
        return
    display.show(result, brief=True)
    if size == 0 and not is_explained:
        display.note(f"No {noun} meet these thresholds.")


def mine_file(
    file: Path, how: reading.Format, given: Layout, spelling: Spelling, question: Question, output: Path | None
) -> None:
    with connect(config={"temp_directory": str(reading.spill_folder())}) as db:
        loaded = reading.load(db, file, how)
        question = replace(question, per=[layouts.find_column(db, name) for name in question.per])
        layout = layouts.settle(db, given, [*question.per, *_context_columns(db, question)])
        if loaded.is_text:
            _type_text(db, layout, question, replace(spelling, separator=loaded.separator))
        layouts.check_baskets(db, layout, loaded.separator)
        display.note(f"Read {file.name} as {layouts.describe(layout)}.")
        if loaded.passed_over:
            display.note(f"Passed over {commas(loaded.passed_over)}.")
        with warnings.catch_warnings(record=True) as notices:
            result = db.sql(_statement(layouts.shape_text(db, layout), question))
        for notice in notices:
            display.note(f"Note: {in_flag_terms(str(notice.message))}")
        _present(result, question, output, is_explained=bool(notices))
