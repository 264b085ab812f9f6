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


def listen() -> _Counter | None:
    """Return the handler, if it is new. Notebooks replace it before every cell, so each query calls this."""
    previous = signal.getsignal(signal.SIGINT)
    on_main_thread = threading.current_thread() is threading.main_thread()
    if on_main_thread and callable(previous) and not isinstance(previous, _Counter):
        signal.signal(signal.SIGINT, handler := _Counter(previous))
        return handler
    return None


def signals_seen() -> int:
    return _Counter.signals


@contextmanager
def interruptible() -> Iterator[None]:
    """Raise Ctrl-C as KeyboardInterrupt, whatever DuckDB has made of it, and leave the caller's handler in place."""
    installed, signals = listen(), signals_seen()
    try:
        yield
    except Exception:
        if signals_seen() != signals:
            raise KeyboardInterrupt from None
        raise
    finally:
        if installed:
            signal.signal(signal.SIGINT, installed.previous)
