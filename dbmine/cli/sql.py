"""dbmine sql DATABASE"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dbmine.errors import Error


def sql(
    database: Annotated[str, Argument(help="A DuckDB file, made if it does not exist.")] = ":memory:",
    script: Annotated[Path | None, Argument(exists=True, dir_okay=False, help="A file of statements.")] = None,
    command: Annotated[str | None, Option("--command", "-c", metavar="SQL", help="Statements to run.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write the last result to .csv, .parquet, .json, .pmml or .html.")
    ] = None,
    read_only: Annotated[bool, Option("--read-only", help="Open the database for reading only.")] = False,
) -> None:
    """Run SQL and MINE statements from -c, a script or standard input, or else open a shell."""
    from dbmine import connect
    from dbmine.cli import shell
    from dbmine.export import writers

    if database.lower().endswith(".sql"):
        raise Error(f"The database comes before the script, as in: dbmine sql :memory: {database}")
    if script and command is not None:
        raise Error("Give a script or -c, not both.")
    writers.check_output(output, script, Path(database))
    if command is None and (script or not sys.stdin.isatty()):
        content = script.read_bytes() if script else sys.stdin.buffer.read()
        try:
            command = content.decode("utf-8-sig")
        except UnicodeError:
            raise Error(f"{script or 'The input'} is not UTF-8 text. Save it as that.") from None
    if command is None and output:
        raise Error("--output needs statements, from -c or a script.")
    with connect(database, read_only=read_only) as db:
        if command is None:
            shell.interact(db)
        else:
            shell.run_script(db, command, output)
