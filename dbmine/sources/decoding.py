"""Any file as one that DuckDB can read. Most are that already; the rest are copied, a block at a time."""

import gzip
import re
import tempfile
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from dbmine.errors import Error, Unclear
from dbmine.runtime.sqltext import literal

BLOCK = 1 << 20
_ENCODINGS = {"Western": "cp1252", "Chinese": "gbk", "Japanese": "cp932", "Russian": "cp1251", "UTF-16": "utf-16"}


def exact_path(path: Path) -> str:
    """As SQL, with nothing that DuckDB would take for a pattern."""
    return literal(re.sub(r"[*?[]", r"[\g<0>]", str(path.resolve())))


def saved(parts: Iterable[str | bytes], folder: Path) -> Path:
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as copy:
        copy.writelines(part.encode() if isinstance(part, str) else part for part in parts)
    return Path(copy.name)


def unpacked(path: Path, name: str, folder: Path) -> Path:
    """A regular file that is not gzipped."""
    try:
        with path.open("rb") as file:
            source = gzip.open(file) if file.peek(2).startswith(b"\x1f\x8b") else file  # noqa: SIM115
            return path if source is file and path.is_file() else saved(iter(lambda: source.read(BLOCK), b""), folder)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise Error(f"{name} is a damaged gzip file: {error}") from None


def blocks(path: Path, encoding: str | None = None) -> Iterator[Any]:
    """Whole lines at a time: as text with one kind of line ending, or with no `encoding` as bytes."""
    with path.open("r" if encoding else "rb", encoding=encoding) as file:
        while block := file.read(BLOCK) + file.readline():
            yield block


def _composed(text: str) -> str:
    """A separate accent or a no-break space would make a second item that looks like the first."""
    if "\0" in text:
        raise UnicodeError
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ")


def _is_tidy(path: Path) -> bool:
    """DuckDB loses text where line endings are mixed."""
    is_dos = b"\r\n" in next(blocks(path), b"")
    for text in map(bytes.decode, blocks(path)):
        is_even = text.count("\r") == text.count("\n") == text.count("\r\n") if is_dos else "\r" not in text
        if not is_even or text != _composed(text):
            return False
    return True


def as_utf8(path: Path, name: str, encoding: str, folder: Path) -> Path:
    path = unpacked(path, name, folder)
    try:
        if encoding == "utf-8" and _is_tidy(path):
            return path
        return saved(map(_composed, blocks(path, encoding)), folder)
    except LookupError:
        raise Error(f"There is no text encoding named {encoding!r}.") from None
    except UnicodeError:
        readings = {f"it is {kind} text": ["--encoding", other] for kind, other in _ENCODINGS.items()}
        raise Unclear(f"{name} is not {encoding} text. Any encoding can be named.", readings) from None
