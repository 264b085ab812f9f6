"""The job behind read_baskets."""

import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

from dbmine.engine.jobs.inputs import Inputs
from dbmine.errors import Error, Unclear
from dbmine.runtime import arrow, session
from dbmine.sources import decoding
from dbmine.sources.textfiles import TextFile


def _read(connection: session.Connection, name: str, content: bytes, how: dict) -> list[pa.Array]:
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        try:
            path = decoding.as_utf8(decoding.saved([content], folder), name, how["encoding"], folder)
            file = TextFile.open(path, name, folder, how["separator"])
            return session.table(connection, file.below(how["header"]).baskets())["items"].chunks
        except Unclear as doubt:
            settings = (f"If {case}: {flag[2:]} := '{value}'." for case, (flag, value) in doubt.readings.items())
            raise Error(" ".join([str(doubt), *settings])) from None
        except duckdb.Error as error:
            raise Error(f"Cannot read {name}: {str(error).splitlines()[0]}") from None


def split_baskets(inputs: Inputs) -> pa.Array:
    """The caller's query has fetched the bytes, under its own rules on file access."""
    how, files = inputs.facts, inputs.tables["files"].sort_by("filename")
    if how["too_large"]:
        raise Error("read_baskets takes up to 2 GB of files at a time. Read fewer, or split them.")
    if not len(files):
        raise Error(f"No file matches {', '.join(how['paths'])}.")
    with duckdb.connect(config={"threads": how["threads"], "arrow_large_buffer_size": True}) as connection:
        named = zip(files["filename"], files["content"], strict=True)
        chunks = [chunk for name, content in named for chunk in _read(connection, name.as_py(), content.as_py(), how)]
    if not chunks:
        return pa.nulls(0)
    items = pa.concat_arrays(chunks)
    return arrow.rows({"basket": np.arange(1, len(items) + 1), "items": items})
