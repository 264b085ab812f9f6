"""Writes results to files, whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dbmine.errors import Error


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write. It takes the place of `path` only once the block has finished."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise Error(f"Cannot write {path}: it is not a regular file.")
    try:
        with tempfile.TemporaryDirectory(prefix=".dbmine-", dir=target.parent) as folder:
            draft = Path(folder, f"draft{target.suffix}")
            yield draft
            if target.exists():
                shutil.copymode(target, draft)
            os.replace(draft, target)
    except OSError as error:
        raise Error(f"Cannot write {path}: {error.strerror}.") from None
