"""dbmine mine FILE"""

import warnings
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from dbmine.cli.flags import in_flag_terms, read_options, with_option_flags
from dbmine.errors import Error

DEFAULT_TOP = 20
_STATEMENTS = {"negative": "NEGATIVE RULES", "context": "CONTEXT RULES", "pareto": "PARETO RULES"}

Names = list[str] | None


def _split(names: Names) -> list[str]:
    return [name.strip() for listed in names or [] for name in listed.split(",")]


def _bins(settings: Names) -> dict[str, str]:
    pairs = [setting.rpartition("=") for setting in settings or []]
    if not all(column and bins for column, _, bins in pairs):
        raise Error("Write --bins as COLUMN=4, COLUMN=0,18,65 or COLUMN=none.")
    return {column: bins for column, _, bins in pairs}


def _ordering(miner: str, values: dict[str, Any], per: list[str]) -> str:
    """Ranked results come in order already."""
    if miner in ("pareto", "stages") or values.get("top_k"):
        return ""
    best = (
        "count DESC, items"
        if miner == "itemsets"
        else f"{values.get('rank_by') or 'leverage'} DESC, antecedent, consequent"
    )
    return f"ORDER BY {', '.join([*per, best])}"


@with_option_flags
def mine(
    file: Annotated[
        Path, Argument(exists=True, dir_okay=False, help="CSV, TSV, FIMI, Parquet or JSON; may be gzipped.")
    ],
    miner: Annotated[
        Literal["rules", "itemsets", "negative", "context", "pareto", "stages"],
        Option("--miner", "-m", help="What to mine."),
    ] = "rules",
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write a .csv, .parquet, .json, .pmml or .html file.")
    ] = None,
    layout: Annotated[
        Literal["long", "ragged", "list", "wide", "flags"] | None,
        Option(
            help="long: a row per basket and item. ragged: a line per basket. list: a cell lists the items."
            " wide: each value is an item. flags: one-hot columns. Guessed if not given."
        ),
    ] = None,
    basket: Annotated[Names, Option(metavar="COLUMNS", help="The basket key.")] = None,
    item: Annotated[str | None, Option("--item", "--items", metavar="COLUMN", help="The column of items.")] = None,
    columns: Annotated[Names, Option(metavar="COLUMNS", help="Wide tables: mine only these.")] = None,
    ignore: Annotated[Names, Option(metavar="COLUMNS", help="Wide tables: leave these out.")] = None,
    bins: Annotated[Names, Option(metavar="COLUMN=BINS", help="age=4, age=0,18,65 or age=none. Repeatable.")] = None,
    missing: Annotated[
        Names, Option(metavar="TEXT", help="A value that means missing, such as '?'. Repeatable.")
    ] = None,
    where: Annotated[str | None, Option(metavar="SQL", help="Mine only the rows that meet this.")] = None,
    per: Annotated[Names, Option(metavar="COLUMNS", help="Mine each group apart.")] = None,
    context: Annotated[Names, Option(metavar="RANGE", help="Such as 'temp BETWEEN 10 AND 20'. Repeatable.")] = None,
    separator: Annotated[
        str | None, Option(metavar="CHAR", help=r"Between cells; \t is a tab. Guessed if not given.")
    ] = None,
    list_separator: Annotated[str, Option(metavar="TEXT", help="Between the items in a cell.")] = ",",
    encoding: Annotated[str, Option(metavar="NAME", help="Such as cp1252 or utf-16.")] = "utf-8",
    skip: Annotated[int | None, Option(min=0, metavar="LINES", help="Lines to pass over at the top.")] = None,
    header: Annotated[bool | None, Option("--header/--no-header", help="Guessed if not given.")] = None,
    decimal: Annotated[Literal[".", ","] | None, Option(help="The decimal mark, where that is unclear.")] = None,
    date_format: Annotated[
        str | None, Option(metavar="FORMAT", help="Such as %d/%m/%Y, where that is unclear.")
    ] = None,
    **given: Any,
) -> None:
    """Mine a file. With no options, show its top 20 rules."""
    from dbmine import connect, textfiles
    from dbmine.cli import display, layouts, reading, spelling, writers
    from dbmine.language.cursor import Cursor
    from dbmine.language.expressions import columns_in
    from dbmine.language.shapes import parse_ranges
    from dbmine.sqltext import commas, literal, quote

    miner = "context" if context and miner == "rules" else miner
    try:
        values = read_options(miner, given)
        writers.check_output(output, file)
        if miner not in ("pareto", "stages") and not values.keys() & {"min_support", "min_count", "top_k"}:
            values["top_k"] = DEFAULT_TOP
        db = connect(config={"temp_directory": str(reading.spill_folder())})
        names_columns = layout or basket or item or columns or ignore or bins or per or context
        ragged = layout == "ragged" if names_columns else None
        how = reading.Format(textfiles.check_separator(separator), encoding, skip, header, ragged)
        loaded = reading.load(db, file, how)
        groups = [layouts.find_column(db, name) for name in _split(per)]
        ranges = [limits for text in context or [] for limits in parse_ranges(Cursor(text))]
        varying = [layouts.find_column(db, name) for limits in ranges for name in columns_in(limits.value.sql)]
        asked = layouts.Layout(
            layout, _split(basket), item, _split(columns), _split(ignore), _bins(bins), missing or [], list_separator
        )
        found = layouts.settle(db, asked, [*groups, *varying])
        if loaded.is_text:
            filtered = [layouts.find_column(db, name) for name in columns_in(where or "true")]
            binned = [column for column, setting in found.bins.items() if setting.lower() != "none"]
            automatic = [column for column in found.columns if found.kind == "wide" and column not in found.bins]
            spelt = spelling.Spelling(loaded.separator, decimal, date_format, tuple(found.missing))
            spelling.type_columns(db, [*filtered, *varying, *binned], automatic, spelt)
        layouts.check_baskets(db, found, loaded.separator)
        display.note(f"Read {file.name} as {layouts.describe(found)}.")
        clauses = [
            f"MINE {_STATEMENTS.get(miner, miner)} FROM {reading.TABLE} {layouts.shape_text(db, found)}",
            f"WHERE ({where}\n)" * bool(where),
            f"PER {commas(map(quote, groups))}" * bool(groups),
            f"CONTEXT ({commas(context or [])})" * bool(context),
            f"WITH ({commas(f'{name} = {literal(value)}' for name, value in values.items())})",
            _ordering(miner, values, [quote(group) for group in groups]),
        ]
        with warnings.catch_warnings(record=True) as notices:
            result = db.sql(" ".join(clauses))
    except Error as error:
        raise Error(in_flag_terms(str(error))) from None
    for notice in notices:
        display.note(f"Note: {in_flag_terms(str(notice.message))}")
    noun, size = {"itemsets": "itemsets", "stages": "stages"}.get(miner, "rules"), len(result)
    if given["top_k"] is None and "top_k" in values and size:
        measure = "support" if miner == "itemsets" else values.get("rank_by") or "leverage"
        each = " in each group" * bool(groups)
        display.note(f"The top {DEFAULT_TOP} {noun} by {measure}{each}. For others, see --top-k and --min-support.")
    if output:
        writers.write(result, output)
        display.note(f"Wrote {size:,} {noun} to {output}.")
    else:
        display.show(result, brief=True)
        if size == 0 and not notices:
            display.note(f"No {noun} meet these thresholds.")
