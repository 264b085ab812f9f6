"""Runs a kernel over numbered tasks on several threads, watching its limits and Ctrl-C."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from dbmine.errors import TooLarge
from dbmine.kernels.compiler import Array
from dbmine.kernels.sink import FULL, LEFT, RIGHT, ROWS, RUNNING, STATUS, STOPPED, TOO_DEEP, VISITED, Sink
from dbmine.runtime import interrupts
from dbmine.runtime.progress import Report, silent

T = TypeVar("T")
R = TypeVar("R")
Search = Callable[[Sink, int, int], None]
Piece = tuple[Array, Array, Array, Array]

POLL_SECONDS = 0.02
BATCHES_PER_THREAD = 16
SMALL_JOB = 5_000  # Below this many entries, handing out batches costs more than it saves.
FIRST_ROWS = 1 << 23  # The threads share room for this many rows at first, and each enlarges its own as needed.
MAX_LISTED = 2**31 - 1  # Arrow lists have 32-bit offsets.


@dataclass(frozen=True)
class Budget:
    """How much a search may write and visit, and what to say when it passes that."""

    rows: int
    rows_advice: str
    visits: int = 2**62
    visits_advice: str = ""


UNLIMITED = Budget(2**62, "The result is too large to return. Ask for less at a time.")


class Work(NamedTuple):
    """Numbered tasks for a kernel."""

    step: str  # For the progress bar.
    start: Callable[[], Search]  # Makes each thread's search.
    tasks: int
    entries: int  # About how much data the tasks read in all.


class _Worker:
    """A thread's sink, and how much its earlier sinks took."""

    def __init__(self, width: int, capacity: int) -> None:
        self.width, self.capacity = width, capacity
        self.sink = self._new_sink()
        self.earlier = np.zeros(STATUS, np.int64)

    def _new_sink(self) -> Sink:
        # Pages that stay untouched cost nothing, so the room for items is generous.
        rows = np.empty((self.capacity, self.width), np.int32)
        left, right = np.empty(10 * self.capacity, np.int32), np.empty(4 * self.capacity, np.int32)
        return Sink(rows, left, right, np.empty(self.capacity), np.zeros(STATUS + 1, np.int64))

    def enlarge(self, kept: Array) -> None:
        self.capacity *= 4
        self.sink, self.earlier = self._new_sink(), self.earlier + kept[:STATUS]

    def used(self) -> Array:
        # Read in this order, a concurrent `enlarge` can only make the total too small.
        earlier = self.earlier
        return earlier + self.sink.state[:STATUS]


@dataclass
class Runner:
    threads: int = 1
    report: Report = silent
    notices: list[str] = field(default_factory=list)  # What miners have to tell the user.
    obstacles: list[str] = field(default_factory=list)  # Likewise, where it would explain an empty result.
    _signals: int = field(default_factory=interrupts.signals_seen)
    _stop: threading.Event | None = None

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        """Its threads end with the runner."""
        return ThreadPoolExecutor(self.threads, "dbmine")

    def side_by_side(self, work: Callable[[T, "Runner"], R], parts: Sequence[T]) -> Iterator[R]:
        """Give each part a runner with one thread. Few run ahead of the reader, and all stop when it does."""
        stop, waiting = threading.Event(), iter(parts)
        searches = ThreadPoolExecutor(self.threads, "dbmine")  # The parts wait for these, so they cannot share a pool.

        def submit(part: T) -> tuple[Future[R], Runner]:
            branch = Runner(_signals=self._signals, _stop=stop)
            branch._pool = searches
            return self._pool.submit(work, part, branch), branch

        running = deque(map(submit, islice(waiting, 2 * self.threads)))
        try:
            for done in range(len(parts)):
                future, branch = running.popleft()
                yield future.result()
                running.extend(map(submit, islice(waiting, 1)))
                self.notices += branch.notices
                self.obstacles += branch.obstacles
                self.report("groups", done / len(parts))
        finally:
            stop.set()
            for future, _ in running:
                future.cancel()

    def map(self, work: Callable[[T], R], parts: Sequence[T]) -> list[R]:
        """For work that is soon done, and needs no watching."""
        return list((map if len(parts) < 2 else self._pool.map)(work, parts))

    def check_interrupt(self) -> None:
        if interrupts.signals_seen() != self._signals or (self._stop and self._stop.is_set()):
            raise KeyboardInterrupt

    def each(self, start: Callable[[], Callable[[int, int], None]], tasks: int, entries: int) -> None:
        """Cover range(tasks) with calls work(first, last). `start` makes each thread's `work`."""
        if entries < 20 * SMALL_JOB:
            start()(0, tasks)
            return

        def start_search() -> Search:
            work = start()
            return lambda _sink, first, last: work(first, last)

        self.collect(Work("counting", start_search, tasks, entries), width=0, capacity=1)

    def collect(self, work: Work, width: int, budget: Budget = UNLIMITED, capacity: int | None = None) -> list[Piece]:
        """Run searches over range(tasks) and return what they wrote, in task order at any thread count."""
        step, start, tasks, entries = work
        threads = max(1, min(self.threads, tasks)) if entries >= SMALL_JOB else 1
        batch_count = min(tasks, BATCHES_PER_THREAD * threads, 1 + entries // SMALL_JOB * 4)
        batches = list(pairwise(tasks * batch // max(batch_count, 1) for batch in range(batch_count + 1)))
        capacity = capacity or min(64 * entries + 64, FIRST_ROWS // max(threads, 2))
        workers = [_Worker(width, capacity) for _ in range(threads)]
        waiting = iter(enumerate(batches))
        pieces: dict[int, Piece] = {}
        stopping = False

        def enforce_budget() -> None:
            used = sum(worker.used() for worker in workers)
            assert isinstance(used, np.ndarray)
            if used[ROWS] > budget.rows or max(used[LEFT], used[RIGHT]) > MAX_LISTED:
                raise TooLarge(budget.rows_advice)
            if used[VISITED] > budget.visits or any(worker.sink.state[STATUS] == TOO_DEEP for worker in workers):
                raise TooLarge(budget.visits_advice)

        def serve(worker: _Worker) -> None:
            search = start()
            for number, (first, last) in waiting:
                while not stopping:
                    sink, before = worker.sink, worker.sink.state.copy()
                    search(sink, first, last)
                    if sink.state[STATUS] == RUNNING:
                        rows, left, right = (slice(before[slot], sink.state[slot]) for slot in (ROWS, LEFT, RIGHT))
                        pieces[number] = sink.rows[rows], sink.left[left], sink.right[right], sink.weights[rows]
                        break
                    enforce_budget()
                    if sink.state[STATUS] == FULL:
                        worker.enlarge(before)

        # Even one worker gets its own thread: Python handles a signal only between calls on the main one.
        try:
            busy = {self._pool.submit(serve, worker) for worker in workers}
            while busy:
                finished, busy = wait(busy, POLL_SECONDS, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                self.check_interrupt()
                enforce_budget()
                self.report(step, len(pieces) / max(len(batches), 1))
        finally:
            stopping = True
            for worker in workers:
                worker.sink.state[STATUS] = STOPPED
        return [pieces[number] for number in range(len(batches))]
