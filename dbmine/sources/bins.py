"""Cuts a column of numbers or dates into bins with readable labels."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

import numpy as np
import numpy.typing as npt


@dataclass(frozen=True)
class Bin:
    label: str
    low: float
    high: float


@dataclass(frozen=True)
class Values:
    """A column's distinct finite values, ascending."""

    numbers: npt.NDArray[np.float64]
    counts: npt.NDArray[np.int64]
    text: Callable[[int], str]  # Of the value at a place.
    inexact: bool  # Floats have long digits that a label is better without.

    def edge(self, place: int, upper: bool = False) -> tuple[str, float]:
        """A short number that splits the values just as numbers[place] does."""
        number = float(self.numbers[place]) + 0.0  # Not -0.0.
        if not self.inexact:
            return self.text(place), number
        below = self.numbers[place - 1] if place and not upper else -math.inf
        for digits in range(4, 18):
            short = float(Context(digits, ROUND_CEILING if upper else ROUND_FLOOR).plus(Decimal(repr(number))))
            if short > below:
                break
        return repr(short).removesuffix(".0"), short


def _share_bins(masses: list[int], bins: int) -> list[int]:
    """One bin for each run of values, and the rest to whichever run has the fullest bins."""
    shares = [1] * len(masses)
    for _ in range(bins - len(masses) if masses else 0):
        shares[max(range(len(masses)), key=lambda run: masses[run] / shares[run])] += 1
    return shares


def _first_places(counts: npt.NDArray[np.int64], bins: int) -> list[int]:
    """Where each bin starts. A value with over 1/bins of the rows stands alone, and quantiles cut the runs between."""
    heavy = np.flatnonzero(counts > counts.sum() // bins).tolist()
    spans = zip([0, *(place + 1 for place in heavy)], [*heavy, len(counts)], strict=True)
    runs = [(first, np.cumsum(counts[first:last])) for first, last in spans if first < last]
    firsts = set(heavy)
    for (first, running), share in zip(runs, _share_bins([run[1][-1] for run in runs], bins - len(heavy)), strict=True):
        firsts.update(first + np.searchsorted(running, int(running[-1]) * np.arange(share) // share, side="right"))
    return sorted(firsts)


def quantile_bins(values: Values, bins: int) -> tuple[list[Bin], list[int]]:
    """The bins, and the place of each one's first value."""
    size = len(values.numbers)
    firsts = _first_places(values.counts, bins)
    found = []
    for first, last in zip(firsts, [*firsts[1:], size], strict=False):
        if last - first == 1:
            found.append(Bin(values.text(first), values.numbers[first], values.numbers[first]))
            continue
        low_text, low = values.edge(first)
        high_text, high = values.edge(min(last, size - 1), upper=last == size)
        found.append(Bin(f"[{low_text}, {high_text}{']' if last == size else ')'}", low, high))
    return found, firsts


def explicit_bins(
    numbers: npt.NDArray[np.float64], edges: list[float], texts: tuple[str, ...]
) -> tuple[list[Bin], list[int]]:
    """Values outside the edges get a bin on their side, so that no row loses its item unseen."""
    found = [Bin(f"(-inf, {texts[0]})", -math.inf, edges[0])]
    for place in range(1, len(edges)):
        closer = "]" if place == len(edges) - 1 else ")"
        found.append(Bin(f"[{texts[place - 1]}, {texts[place]}{closer}", edges[place - 1], edges[place]))
    found.append(Bin(f"({texts[-1]}, inf)", edges[-1], math.inf))
    return found, [0, *np.searchsorted(numbers, edges[:-1]), int(np.searchsorted(numbers, edges[-1], side="right"))]
