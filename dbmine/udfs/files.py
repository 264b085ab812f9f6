"""The UDF behind read_baskets."""

import json

import numpy as np
import pyarrow as pa

from dbmine.errors import Error
from dbmine.textfiles import decode, split_lines
from dbmine.udfs import arrow
from dbmine.watch import Watch


def split_baskets(_watch: Watch, instructions: pa.Scalar, paths: pa.Scalar, files: pa.ListScalar) -> pa.Array:
    how = json.loads(instructions.as_py())
    if not files.is_valid:
        raise Error(f"No file matches {', '.join(paths.as_py())}.")
    baskets: list[list[str]] = []
    for file in files.as_py():
        text = decode(file["content"], file["name"], how["encoding"], "encoding := '{}'")
        lines = split_lines(text, file["name"], how["separator"], "separator := '{}'")
        baskets += [list(filter(None, line)) for line in lines[how["header"] :]]
    return arrow.rows({"basket": np.arange(1, len(baskets) + 1), "items": pa.array(baskets, pa.list_(pa.string()))})
