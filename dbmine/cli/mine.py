"""dbmine mine FILE"""

import shlex
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from dbmine.cli.flags import in_flag_terms, read_options, with_option_flags
from dbmine.errors import Error, Unclear
from dbmine.miners import MINERS

Names = list[str] | None
MinerName = StrEnum("MinerName", list(MINERS))  # type: ignore[misc]


def _split(names: Names) -> list[str]:
    return [name.strip() for listed in names or [] for name in listed.split(",")]


def _bins(settings: Names) -> dict[str, str]:
    pairs = [setting.rpartition("=") for setting in settings or []]
    if not all(column and bins for column, _, bins in pairs):
        raise Error("Write --bins as COLUMN=4, COLUMN=0,18,65 or COLUMN=none.")
    return {column: bins for column, _, bins in pairs}


def _command(flags: list[str], without: tuple[str, ...] = ()) -> str:
    """The command as it was typed, with more flags. Of a flag given twice, the later counts."""
    words, typed = ["dbmine"], iter(sys.argv[1:])
    for word in typed:
        if word in without:
            next(typed, None)
        elif word.partition("=")[0] not in without:
            words.append(word)
    return shlex.join([*words, *flags])


@with_option_flags
def mine(
    file: Annotated[
        Path, Argument(exists=True, dir_okay=False, help="CSV, TSV, a workbook, Parquet, JSON, FIMI, SPMF or ARFF.")
    ],
    miner: Annotated[
        MinerName | None,
        Option("--miner", "-m", help="What to mine. Without it: findings, or rules if a support or ranking is given."),
    ] = None,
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
    customer: Annotated[
        str | None, Option(metavar="COLUMN", help="Whose basket it is, so that habits count once.")
    ] = None,
    strata: Annotated[
        Names, Option("--given", metavar="COLUMNS", help="Compare only baskets that agree on these, such as a store.")
    ] = None,
    context: Annotated[
        Names, Option(metavar="CONDITION", help="What is normal, such as 'temp BETWEEN 10 AND 20'. Repeatable.")
    ] = None,
    separator: Annotated[
        str | None, Option(metavar="CHAR", help=r"Between cells; \t is a tab. Guessed if not given.")
    ] = None,
    list_separator: Annotated[
        str | None, Option(metavar="TEXT", help="Between the items in a cell. Guessed if not given.")
    ] = None,
    encoding: Annotated[str, Option(metavar="NAME", help="Such as cp1252 or utf-16.")] = "utf-8",
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="The heading of an .html report.")] = None,
    skip: Annotated[int | None, Option(min=0, metavar="LINES", help="Lines to pass over at the top.")] = None,
    header: Annotated[bool | None, Option("--header/--no-header", help="Guessed if not given.")] = None,
    decimal: Annotated[Literal[".", ","] | None, Option(help="The decimal mark, where that is unclear.")] = None,
    date_format: Annotated[
        str | None, Option(metavar="FORMAT", help="Such as %d/%m/%Y, where that is unclear.")
    ] = None,
    **given: Any,
) -> None:
    """Mine a file. With no options, show its findings: the strongest real associations."""
    from dbmine.cli import display, mining
    from dbmine.cli.files import layouts, reading, spelling
    from dbmine.engine.plans.mining import result_names
    from dbmine.export import writers
    from dbmine.sources.separators import check_separator

    is_unguarded = given["significance"] in ("none", "null")
    asks_for_rules = is_unguarded or any(given[name] for name in ("min_support", "min_count", "rank_by"))
    chosen = MINERS[
        "context" if context and miner in (None, "rules") else miner or ("rules" if asks_for_rules else "findings")
    ]
    # A flag that names a column shows that the file is a table.
    is_laid_out = (
        layout or basket or item or columns or ignore or bins or per or customer or strata or context or list_separator
    )
    ragged = layout == "ragged" if is_laid_out else None
    has_lists = layout == "list" or bool(list_separator)
    try:
        question = mining.make_question(
            chosen,
            read_options(chosen, given),
            {"filter": where, "per": _split(per), "given": _split(strata), "context": ", ".join(context or []) or None},
        )
        names = {
            "keys": _split(basket),
            "columns": _split(columns),
            "ignored": _split(ignore),
            "missing": missing or [],
        }
        laid_out = layouts.Layout(
            layout, item=item, customer=customer, bins=_bins(bins), list_separator=list_separator, **names
        )
        writers.check_output(output, file)
        if output:
            writers.check_columns(output, result_names(chosen), has_groups=bool(per))
        request = mining.Request(
            file,
            reading.Format(check_separator(separator), encoding, skip, header, ragged, sheet, has_lists),
            laid_out,
            spelling.ValueFormat(decimal=decimal, date_format=date_format, missing=tuple(missing or ())),
            question,
            _command([]).replace(shlex.quote(str(file)), shlex.quote(file.name)),
        )
        is_guarded_away = mining.mine_file(request, output, title)
        if is_guarded_away:
            miner_flags = ["--miner", "rules"] * (chosen.name == "findings")
            untested = _command([*miner_flags, "--significance", "none"], without=("--given", "--max-per-item"))
            display.note(f"To list the rules untested:\n    {untested}")
    except Unclear as doubt:
        choices = (f"\nIf {reading}:\n    {_command(flags)}" for reading, flags in doubt.readings.items())
        raise Error(str(doubt) + "".join(choices)) from None
    except Error as error:
        raise Error(in_flag_terms(str(error))) from None
