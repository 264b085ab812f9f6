"""Fisher's one-sided exact test, in logarithms and accurate to counts in the billions."""

import math

from dbmine.kernels.compiler import Array, helper, inline, kernel


@inline
def _stirling_rest(n: int) -> float:
    """ln n! - (n ln n - n). Subtracting whole log-factorials would lose every digit that matters."""
    if n == 0:
        return 0.0
    if n < 30:
        return math.lgamma(n + 1.0) - n * math.log(n) + n
    square = 1.0 / (float(n) * n)
    return 0.5 * math.log(2 * math.pi * n) + (1 / 12 - square * (1 / 360 - square / 1260)) / n


@helper
def _cell(seen: int, expected: float, excess: float) -> float:
    return _stirling_rest(seen) - excess + (seen * math.log1p(excess / expected) if seen else 0.0)


@helper
def log_probability(k: int, a: int, b: int, n: int) -> float:
    """The log chance that random sets of a and b among n baskets share exactly k."""
    excess = (k * n - a * b) / n
    margins = _stirling_rest(a) + _stirling_rest(n - a) + _stirling_rest(b) + _stirling_rest(n - b)
    cells = (
        _cell(k, a * b / n, excess)
        + _cell(a - k, a * (n - b) / n, -excess)
        + _cell(b - k, (n - a) * b / n, -excess)
        + _cell(n - a - b + k, (n - a) * (n - b) / n, excess)
    )
    return margins - _stirling_rest(n) - cells


@inline
def _next_ratio(k: int, a: int, b: int, n: int) -> float:
    return (a - k) * (b - k) / ((k + 1) * (n - a - b + k + 1))


@helper
def _log_tail_factor(k: int, a: int, b: int, n: int) -> float:
    """ln of P(at least k) / P(exactly k), for k above the mean, where the terms shrink."""
    total = term = 1.0
    while term > 1e-17 * total:
        term *= _next_ratio(k, a, b, n)
        total += term
        k += 1
    return math.log(total)


@helper
def log_p_value(k: int, a: int, b: int, n: int) -> float:
    if k <= max(0, a + b - n):
        return 0.0
    if k * n > a * b:
        return log_probability(k, a, b, n) + _log_tail_factor(k, a, b, n)
    without = a - k + 1
    return math.log1p(-math.exp(log_probability(without, a, n - b, n) + _log_tail_factor(without, a, n - b, n)))


@kernel
def p_values(tables: Array, result: Array) -> None:
    for row in range(len(tables)):
        result[row] = math.exp(log_p_value(tables[row, 0], tables[row, 1], tables[row, 2], tables[row, 3]))
