"""The `dbmine` command. Each subcommand imports its machinery only when it runs, so that --help is instant."""

import os
import sys
import warnings
from typing import Annotated, Any

import typer

from dbmine.cli.demo import demo
from dbmine.cli.mine import mine
from dbmine.cli.report import report
from dbmine.cli.sql import sql
from dbmine.cli.warmup import compile_kernels
from dbmine.errors import Error, Notice

app = typer.Typer(
    help="Association rule mining inside DuckDB. Start with `dbmine demo`, or `dbmine mine FILE`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (mine, sql, report, demo):
    app.command()(command)
app.command("compile")(compile_kernels)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"dbmine {version('dbmine')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Options that stand before the command."""


def _show_warning(message: Warning | str, *_details: Any, **_named: Any) -> None:
    print(f"Note: {message}", file=sys.stderr)


def main() -> None:
    """Exit with 0 on success, 1 on an error, 2 on bad usage and 130 on Ctrl-C."""
    warnings.showwarning = _show_warning
    warnings.simplefilter("always", Notice)
    try:
        app(prog_name="dbmine", windows_expand_args=False)  # Or %VAR% and * in SQL would be expanded.
    except Error as error:
        from dbmine.cli.display import printable

        sys.exit(f"Error: {printable(str(error), keep_lines=True)}")
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
