"""The steps of `dbmine mine`: load the file, ask the question and present the result."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from dbmine.cli import display
from dbmine.cli.files import layouts, reading, summary
from dbmine.cli.files.layouts import Layout
from dbmine.cli.files.spelling import ValueFormat, type_columns
from dbmine.cli.flags import in_flag_terms
from dbmine.database import Database, connect
from dbmine.engine.jobs.notices import UNTESTED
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
HEAD_ROWS = 500_000  # A file with more is judged by these, and read as a stream if it can be.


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


def _columns(db: Database, groups: tuple[Expression, ...]) -> tuple[Expression, ...]:
    return tuple(Expression.of_column(layouts.find_column(db, group.name)) for group in groups)


def _answer(db: Database, question: Question, through_index: bool) -> tuple[Relation, dict[str, Any]]:
    result, size = db._ask(question, through_index)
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
        most = question.miner.defaults["top_k"]
        display.note(f"Up to {most} findings, less any that a stronger one explains. For them all, add --top-k none.")
    if output:
        writers.write(result, output, title)
        display.note(f"Wrote {size:,} {noun} to {output}.")
        return
    display.show(result, brief=True)
    if size == 0 and not is_explained:
        display.note(f"No {noun} meet these thresholds.")


@dataclass(frozen=True)
class Request:
    """What the flags say about a file."""

    file: Path
    format: reading.Format
    layout: Layout
    spelling: ValueFormat
    question: Question
    command: str  # For a report to show.


def _load(db: Database, query: str, given: Layout, question: Question) -> tuple[Layout, bool]:
    """Make the table `input`, or a view if the file is to stream into an index; and say whether it is."""

    def settled(rows: str) -> Layout:
        db.sql(f"CREATE OR REPLACE TEMP TABLE {reading.TABLE} AS {rows}")
        groups = [layouts.find_column(db, group.name) for group in (*question.per, *question.given)]
        return layouts.settle(db, given, [*groups, *_context_columns(db, question)])

    layout = settled(f"FROM ({query}) LIMIT {HEAD_ROWS}")
    if len(db.sql(f"FROM {reading.TABLE}")) < HEAD_ROWS:
        return layout, False
    if layout.kind in ("wide", "flags") or question.filter or question.per or question.context:
        return settled(query), False
    db.sql(f"DROP TABLE {reading.TABLE}; CREATE TEMP VIEW {reading.TABLE} AS {query}")
    if not given.customer and layout.customer:  # The first rows do not show that it never varies in a basket.
        layout = replace(layout, customer=layouts.plain_customer(db, layout, [layout.customer]))
    return layout, True


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    """Put the file's name to a complaint from DuckDB or the system, which may know only a copy."""
    try:
        yield
    except OSError as error:
        raise Error(f"Cannot read {file}: {error.strerror}.") from None
    except (Error, duckdb.Error) as error:
        if isinstance(error, Error) and not isinstance(error.__cause__, duckdb.Error):
            raise
        raise Error(f"Cannot read {file.name}: {str(error).splitlines()[0].partition('Error: ')[2]}") from None


def mine_file(request: Request, output: Path | None, title: str | None) -> bool:
    """Return whether the guard left the result empty."""
    file, question = request.file, request.question
    # DuckDB would spill into the working directory, which may be read-only.
    with TemporaryDirectory(prefix="dbmine-") as folder, connect(config={"temp_directory": f"{folder}/spill"}) as db:
        with _naming(file):
            read = reading.read(db, file, request.format, Path(folder))
            layout, is_streamed = _load(db, read.query, request.layout, question)
            if read.separator:
                _type_text(db, layout, question, replace(request.spelling, separator=read.separator))
            sample = summary.sample_basket(db, layout, read.separator)
        display.note(f"Read {file.name} as {summary.describe(layout)}.")
        if read.passed_over:
            display.note(f"Passed over {commas(read.passed_over)}.")
        options = question.options | ({"top_k": str(DEFAULT_TOP)} if _takes_default_top(question) else {})
        per, given = _columns(db, question.per), _columns(db, question.given)
        asked = replace(question, shape=layouts.shape(db, layout), per=per, given=given, options=options)
        with warnings.catch_warnings(record=True, action="always", category=Notice) as caught:
            result, size = _answer(db, asked, through_index=is_streamed)
        origins.record(result, asked.origin(request.command)._replace(source=file.name))
        notices = [str(notice.message) for notice in caught]
        if not size["baskets"]:
            raise Error(in_flag_terms(notices[-1]))
        display.note(
            f"{size['baskets']:,} baskets, {size['items']:,} items, {size['skipped_rows']:,} rows skipped."
            f" One basket holds {sample}."
        )
        for notice in notices:
            display.note(f"Note: {in_flag_terms(notice.partition(UNTESTED)[0])}")
        _present(result, question, output, title, is_explained=bool(notices))
        return any(UNTESTED in notice for notice in notices)
