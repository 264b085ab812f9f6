"""The job behind read_baskets."""

import numpy as np
import pyarrow as pa

from dbmine.engine.jobs.inputs import Inputs
from dbmine.errors import Error
from dbmine.runtime import arrow
from dbmine.sources.textfiles import (
    as_item_lists,
    decode,
    plain_lines,
    read_lines,
    settle_separator,
    without_row_numbers,
)


def split_baskets(inputs: Inputs) -> pa.Array:
    how, files = inputs.facts, inputs.tables["files"]
    if how["too_large"]:
        raise Error("read_baskets takes up to 2 GB of files at a time. Read fewer, or split them.")
    if not len(files):
        raise Error(f"No file matches {', '.join(how['paths'])}.")
    baskets: list[list[str]] = []
    for file in files.sort_by("filename").to_pylist():
        text = plain_lines(decode(file["content"], file["filename"], how["encoding"], "encoding := '{}'"))
        text, separator = settle_separator(text, file["filename"], how["separator"], "separator := '{}'")
        lines = [cells for cells, _ in read_lines(text, file["filename"], separator)]
        baskets += without_row_numbers(lines[how["header"] :])
    return arrow.rows({"basket": np.arange(1, len(baskets) + 1), "items": as_item_lists(baskets)})
