"""How kernels are compiled and cached."""

import hashlib
import os
import re
import stat
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy.typing as npt
from numba.core import event

from dbmine.kernels.callees import Callee
from dbmine.runtime import progress

Array: TypeAlias = npt.NDArray[Any]
Counts: TypeAlias = tuple[int, int, int]  # The baskets with a whole rule, with its antecedent and with its consequent.
Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


@cache
def _sources(module: str) -> frozenset[str]:
    """The text of a kernel module and of those that it imports."""
    text = Path(__file__).with_name(f"{module}.py").read_text(encoding="utf-8")
    return frozenset({text}).union(*map(_sources, re.findall(r"(?m)^from dbmine\.kernels\.(\w+)", text)))


@cache
def _build_tag(module: str) -> str:
    """numba's cache watches one file per kernel and ignores bounds checking; this tag covers the rest."""
    parts = [repr(numba.config.BOUNDSCHECK), *sorted(_sources(module.rpartition(".")[2]))]  # type: ignore[attr-defined]
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:10]


def _private_cache() -> str | None:
    """A folder for when numba finds none to write to. Cached kernels are code, so nobody else may own or change it."""
    with suppress(OSError, AttributeError):
        folder = Path(tempfile.gettempdir(), f"dbmine-kernels-{os.getuid()}")
        folder.mkdir(0o700, exist_ok=True)
        status = folder.lstat()
        if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o022:
            return str(folder)
    return None


def kernel(function: Function) -> Function:
    """An entry point. It cannot allocate, which frees its loops from reference counting."""
    function.__qualname__ += f"_{_build_tag(function.__module__)}"
    compile_: Any = partial(numba.njit, function, nogil=True, **_OPTIONS)
    with suppress(RuntimeError):
        return compile_(cache=True)
    numba.config.CACHE_DIR = _private_cache() or ""  # type: ignore[attr-defined]
    with suppress(RuntimeError):
        return compile_(cache=True)
    return compile_()


def helper(function: Function) -> Function:
    """A function that kernels call."""
    return cast(Function, Callee(function, _OPTIONS))


def inline(function: Function) -> Function:
    """A helper on a hot path, where passing tuples of arrays would cost more than the work."""
    return cast(Function, Callee(function, _OPTIONS | {"forceinline": True}))


def slicer(function: Function) -> Function:
    """A helper that returns part of an array, which without reference counts only inlined code may do."""
    return numba.njit(inline="always")(function)  # type: ignore[return-value]


def is_uncached(entry_point: Any) -> bool:
    """Whether a kernel has yet to be compiled, into a cache where another process could put it."""
    folder = None if entry_point.signatures else entry_point.stats.cache_path
    return folder is not None and not any(Path(folder).glob(f"*.{entry_point.py_func.__qualname__}-*.nbi"))


class _CompileNotice(event.Listener):
    kernels = 0

    def on_start(self, started: event.Event) -> None:
        if name := self._kernel_name(started):
            if not self.kernels:
                print("dbmine: compiling kernels on first use; later runs load them from a cache.", file=sys.stderr)
            self.kernels += 1
            progress.show_instead(f"compiling kernel {self.kernels}, {name}")

    def on_end(self, ended: event.Event) -> None:
        if self._kernel_name(ended):
            progress.show_instead(None)

    @staticmethod
    def _kernel_name(compilation: event.Event) -> str | None:
        dispatcher = compilation.data["dispatcher"]
        is_ours = dispatcher.py_func.__module__.startswith(__package__) and not isinstance(dispatcher, Callee)
        return dispatcher.py_func.__name__ if is_ours else None


event.register("numba:compile", _CompileNotice())
