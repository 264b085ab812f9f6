"""The UDF behind read_baskets."""

import json

import numpy as np
import pyarrow as pa

from dbmine.errors import Error
from dbmine.textfiles import as_item_lists, decode, read_lines, settle_separator
from dbmine.udfs import arrow
from dbmine.watch import Watch


def split_baskets(_watch: Watch, instructions: pa.Scalar, paths: pa.Scalar, files: pa.ListScalar) -> pa.Array:
    how = json.loads(instructions.as_py())
    if not files.is_valid:
        raise Error(f"No file matches {', '.join(paths.as_py())}.")
    baskets: list[list[str]] = []
    for file in files.as_py():
        text = decode(file["content"], file["name"], how["encoding"], "encoding := '{}'")
        text, separator = settle_separator(text, file["name"], how["separator"], "separator := '{}'")
        baskets += [cells for cells, _ in read_lines(text, file["name"], separator)][how["header"] :]
    return arrow.rows({"basket": np.arange(1, len(baskets) + 1), "items": as_item_lists(baskets)})
