"""The steps of `dbmine mine`: load the file, ask the question and present the result."""

import shlex
import sys
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from dbmine.cli import display
from dbmine.cli.files import layouts, reading, summary
from dbmine.cli.files.layouts import Layout
from dbmine.cli.files.spelling import ValueFormat, type_columns
from dbmine.cli.flags import in_flag_terms
from dbmine.database import Database, connect
from dbmine.engine.jobs.mining import UNTESTED
from dbmine.errors import Error, Notice
from dbmine.export import writers
from dbmine.language.arguments import Arguments
from dbmine.language.expressions import columns_in
from dbmine.language.syntax import Expression, Question
from dbmine.miners import Miner
from dbmine.runtime import origins
from dbmine.runtime.session import Relation
from dbmine.runtime.sqltext import commas, literal, quote

DEFAULT_TOP = 20


def make_question(miner: Miner, options: dict[str, Any], clauses: dict[str, Any]) -> Question:
    """`clauses` are as a function's arguments. The question still lacks its shape, which depends on the file."""
    question = Arguments({"miner": miner.name, "source": reading.TABLE, **clauses}).question
    return replace(question, options={name: literal(value) for name, value in options.items()})


def _takes_default_top(question: Question) -> bool:
    is_limited = question.options.keys() & {"min_support", "min_count", "top_k"}
    return question.miner.needs_support and "top_k" in question.miner.defaults and not is_limited


def _measure(question: Question) -> str:
    given = question.options.get("rank_by", "NULL")
    return question.miner.defaults["rank_by"] if given == "NULL" else given.strip("'")


def _context_columns(db: Database, question: Question) -> list[str]:
    return [layouts.find_column(db, name) for limits in question.context for name in columns_in(limits.value.sql)]


def _type_text(db: Database, layout: Layout, question: Question, spelling: ValueFormat) -> None:
    filtered = [layouts.find_column(db, name) for name in columns_in(question.filter or "true")]
    binned = [column for column, bins in layout.bins.items() if bins.lower() != "none"]
    computed = [*filtered, *_context_columns(db, question), *binned]
    itemised = [column for column in layout.columns if layout.kind == "wide" and column not in layout.bins]
    type_columns(db, computed, itemised, spelling)


def _columns(names: list[str]) -> tuple[Expression, ...]:
    return tuple(map(Expression.of_column, names))


def _answer(db: Database, question: Question) -> tuple[Relation, dict[str, Any]]:
    result, size = db._ask(question)
    if "rank_by" not in question.miner.defaults or question.options.get("top_k", "NULL") != "NULL":
        return result, size  # It is in order already.
    sides = [name for name in ("items", "antecedent", "consequent") if name in result.columns]
    order = [*(quote(group.name) for group in question.per), f"{_measure(question)} DESC", *sides]
    return result.order(commas(order)), size


def _present(result: Relation, question: Question, output: Path | None, title: str | None, is_explained: bool) -> None:
    noun, size = question.miner.noun, len(result)
    if _takes_default_top(question) and size:
        each = " in each group" if question.per else ""
        display.note(
            f"The top {DEFAULT_TOP} {noun} by {_measure(question)}{each}. For others, see --top-k and --min-support."
        )
    if question.miner.name == "findings" and size and "top_k" not in question.options:
        display.note(f"At most {DEFAULT_TOP} findings, by evidence. For all that pass the guard, add --top-k none.")
    if output:
        writers.write(result, output, title)
        display.note(f"Wrote {size:,} {noun} to {output}.")
        return
    display.show(result, brief=True)
    if size == 0 and not is_explained:
        display.note(f"No {noun} meet these thresholds.")


def mine_file(
    file: Path,
    how: reading.Format,
    given: Layout,
    spelling: ValueFormat,
    question: Question,
    output: Path | None,
    title: str | None,
) -> bool:
    """Return whether the guard left the result empty."""
    with connect(config={"temp_directory": str(reading.spill_folder())}) as db:
        loaded = reading.load(db, file, how)
        per, strata = (
            [layouts.find_column(db, group.name) for group in groups] for groups in (question.per, question.given)
        )
        layout = layouts.settle(db, given, [*per, *strata, *_context_columns(db, question)])
        if loaded.is_text:
            _type_text(db, layout, question, replace(spelling, separator=loaded.separator))
        sample = summary.sample_basket(db, layout, loaded.separator)
        display.note(f"Read {file.name} as {summary.describe(layout)}.")
        if loaded.passed_over:
            display.note(f"Passed over {commas(loaded.passed_over)}.")
        with warnings.catch_warnings(record=True, action="always", category=Notice) as caught:
            shape = layouts.shape(db, layout)
            options = question.options | ({"top_k": str(DEFAULT_TOP)} if _takes_default_top(question) else {})
            asked = replace(question, shape=shape, per=_columns(per), given=_columns(strata), options=options)
            result, size = _answer(db, asked)
        command = shlex.join(["dbmine", *(file.name if Path(word) == file else word for word in sys.argv[1:])])
        origins.record(result, asked.origin(command)._replace(source=file.name))
        notices = [str(notice.message) for notice in caught]
        if not size["baskets"]:
            raise Error(in_flag_terms(notices[-1]))
        display.note(
            f"{size['baskets']:,} baskets, {size['items']:,} items, {size['skipped_rows']:,} rows skipped."
            f" One basket: {sample}"
        )
        for notice in notices:
            display.note(f"Note: {in_flag_terms(notice.removesuffix(UNTESTED))}")
        _present(result, question, output, title, is_explained=bool(notices))
        return any(notice.endswith(UNTESTED) for notice in notices)
