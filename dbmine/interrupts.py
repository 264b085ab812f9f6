"""Ctrl-C during a UDF. DuckDB waits for the UDF before it reports the signal, so searches look for it themselves."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any


class _Counter:
    """A SIGINT handler that counts the signal and passes it on."""

    signals = 0

    def __init__(self, previous: Callable[[int, FrameType | None], Any]) -> None:
        self.previous = previous

    def __call__(self, number: int, frame: FrameType | None) -> None:
        _Counter.signals += 1
        self.previous(number, frame)


def listen() -> None:
    """Notebooks replace the handler before every cell, so each query calls this."""
    previous = signal.getsignal(signal.SIGINT)
    on_main_thread = threading.current_thread() is threading.main_thread()
    if on_main_thread and callable(previous) and not isinstance(previous, _Counter):
        signal.signal(signal.SIGINT, _Counter(previous))


def signals_seen() -> int:
    return _Counter.signals


@contextmanager
def restoring_handler() -> Iterator[None]:
    before = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        handler = signal.getsignal(signal.SIGINT)
        if handler is not before and isinstance(handler, _Counter):
            if threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGINT, handler.previous)
