"""Runs statements one by one and shows their results, from a script or a prompt."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

from dbmine.cli import display
from dbmine.database import Database
from dbmine.engine.registration import FUNCTIONS
from dbmine.errors import Error
from dbmine.export import writers
from dbmine.language.script import statement_spans
from dbmine.language.tokens import tokenize
from dbmine.miners import MINERS
from dbmine.miners.options import OPTIONS
from dbmine.runtime import session
from dbmine.runtime.interrupts import interruptible
from dbmine.runtime.sqltext import MARK

_KEYWORDS = """MINE MINING INDEX INDEXES REFRESH BASKET ITEM ITEMS COLUMNS
FLAGS KEEP BINS MISSING HIERARCHY CHILD PARENT PER GIVEN CUSTOMER
WITH SELECT FROM WHERE CREATE REPLACE TABLE DROP SHOW ORDER GROUP LIMIT JOIN BETWEEN DESCRIBE"""
_HELP = """End a statement with ; to run it. Tab completes, Ctrl-C cancels, and Ctrl-D or .quit leaves. For example:
  CREATE MINING INDEX baskets ON sales BASKET order_id ITEM product;
  MINE RULES FROM baskets WITH (top_k = 20);
  SHOW MINING INDEXES;"""


def _statements(script: str) -> Iterator[str]:
    """Each statement, padded so that an error's line and column are those of the script."""
    tokens = tokenize(script)
    for first, last in statement_spans(tokens):
        start = tokens[first].start
        yield (
            "\n" * script.count("\n", 0, start)
            + " " * (start - script.rfind("\n", 0, start) - 1)
            + script[start : tokens[last - 1].end]
        )


@interruptible()
def run_script(db: Database, script: str, output: Path | None = None) -> None:
    statements = list(_statements(script))
    for number, statement in enumerate(statements, 1):
        result, verb = db.sql(statement), tokenize(statement)[0].key
        is_last = number == len(statements)
        # Piped output is the rows that were asked for; what a change reports is for a person to read.
        is_receipt = verb in ("CREATE", "DROP", "REFRESH") or (
            result is not None and result.columns in (["Count"], ["Success"])
        )
        try:
            if output and is_last:
                if result is None or is_receipt:
                    raise Error("The last statement gives no rows to write.")
                writers.write(result, output)
                display.note(f"Wrote {output}.")
            elif result is not None and not is_receipt:
                display.show(result, brief=verb == "MINE")
            elif result is not None and sys.stdout.isatty() and "entries" in result.columns:
                display.print_table(result.select("name", "baskets", "items", "entries", "skipped_rows", "bytes"))
        except duckdb.Error as error:  # A plain query runs only now.
            raise Error(str(error)) from None


def _is_complete(text: str) -> bool:
    try:
        tokens = tokenize(text)
    except Error:
        return False
    return len(tokens) == 1 or tokens[0].key == "." or tokens[-2].key == ";"


def _words(db: Database) -> list[str]:
    words = {
        *_KEYWORDS.split(),
        *FUNCTIONS,
        *OPTIONS,
        *(word for miner in MINERS.values() for word in miner.keyword.split()),
    }
    if not session.is_aborted(db.connection):
        names = "SELECT table_name, column_name FROM duckdb_columns() WHERE NOT internal"
        for table, column in session.execute(db.connection, names):
            words |= {table.partition(MARK)[0]} if MARK in table else {table, column}
    return sorted(words)


def _history() -> Any:
    from prompt_toolkit.history import FileHistory, InMemoryHistory

    try:
        path = Path.home() / ".dbmine_history"
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))  # Statements may hold secrets.
    except (OSError, RuntimeError):  # There is no home to write to.
        return InMemoryHistory()
    return FileHistory(path)


def interact(db: Database) -> None:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.completion import WordCompleter
    from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

    keys = KeyBindings()

    @keys.add("enter")
    def run_or_continue(event: KeyPressEvent) -> None:
        if _is_complete(event.current_buffer.text):
            event.current_buffer.validate_and_handle()
        else:
            event.current_buffer.insert_text("\n")

    prompt: PromptSession[str] = PromptSession(
        "dbmine> ",
        multiline=True,
        prompt_continuation="   ...> ",
        history=_history(),
        key_bindings=keys,
        complete_while_typing=False,
    )
    print(_HELP)
    while True:
        try:
            text = prompt.prompt(completer=WordCompleter(_words(db), ignore_case=True)).strip()
            if text in (".quit", ".exit", ".q"):
                return
            if text.startswith("."):
                print(_HELP)
            else:
                run_script(db, text)
        except EOFError:
            return
        except KeyboardInterrupt:
            display.note("Cancelled.")
        except Error as error:
            display.note(f"Error: {error}")
