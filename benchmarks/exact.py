"""Frequent itemsets and rules, from a table in DuckDB to a table in DuckDB."""

from statistics import geometric_mean

from benchmarks.contest import best, compete, disagreements
from benchmarks.harness import Table, ms, times, wanted
from benchmarks.peers import PEERS, Question

# Data, whether integer items are turned into text, and the question.
CASES = [
    ("chess", False, Question(1438)),
    ("chess", True, Question(1598)),
    ("mushroom", False, Question(407)),
    ("accidents sample", False, Question(2000)),
    ("T40 sample", True, Question(50)),
    ("retail", False, Question(9)),
    ("retail", True, Question(9)),
    ("T10I4D100K", False, Question(10)),
    ("survey 100000", False, Question(10000)),
    ("chess", False, Question(1918, 0.98)),
    ("adult baskets", False, Question(489, 0.6)),
    ("retail", True, Question(9, 0.5)),
    ("T10I4D100K", False, Question(20, 0.8)),
    ("online retail", False, Question(120, 0.7)),
    ("online retail", False, Question(20, 0.2, max_length=2)),
    ("orders 1000000", True, Question(5, 0.3)),
]
SMALL_CASES = [("groceries", False, Question(10)), ("groceries", False, Question(10, 0.5))]


def describe(data, text, question):
    asked = f"{question.kind} itemsets" if question.confidence is None else f"rules at {question.confidence}"
    pairs = ", pairs" * (question.max_length == 2)
    return f"{data}{' as text' * text}: {asked.removeprefix('frequent ')}, count {question.min_count}{pairs}"


def _beside(ours, theirs, *pairs):
    """For each pair of figures, dbmine's time and its gain on the best peer."""
    return [cell for own, other in pairs for cell in (ms(ours[own]), times(best(theirs, other)[0], ours[own]))]


def run(title, cases, peers=PEERS, **limits):
    columns = "case", "rows", "first, ms", "gain", "repeat, ms", "gain", "floor, ms", "fastest peer", "MB", "peer's MB"
    table, results = Table(title, *columns), {}
    for case in cases:
        if wanted(name := describe(*case)):
            ours, theirs = results[name] = compete(*case, peers, **limits)
            (first, _), (repeat, fastest) = best(theirs, "first"), best(theirs, "repeat")
            memory = f"{theirs[fastest]['memory']:.0f}" if fastest in theirs else "-"
            timings = ms(ours["first"]), times(first, ours["first"]), ms(ours["repeat"]), times(repeat, ours["repeat"])
            table.row(name, ours["answer"][0], *timings, ms(ours["floor"]), fastest, f"{ours['memory']:.0f}", memory)
    finished = [pair for pair in results.values() if best(pair[1], "first")[1] != "-"]
    for figure in ("first", "repeat", "file first", "file repeat") if finished else ():
        mean = geometric_mean(best(theirs, figure.split()[-1])[0] / ours[figure] for ours, theirs in finished)
        print(f"\nGeometric mean gain, {figure} question: {mean:.1f}x")
    table = Table(f"{title}: in a file", "case", "first in a file, ms", "gain", "repeat in a file, ms", "gain")
    for name, (ours, theirs) in results.items():
        table.row(name, *_beside(ours, theirs, ("file first", "first"), ("file repeat", "repeat")))
    columns = "case", "no index, ms", "gain", "function, ms", "gain", "MINE alone, ms", "gain on the bare call"
    table = Table(f"{title}: other ways to ask", *columns)
    for name, (ours, theirs) in results.items():
        table.row(name, *_beside(ours, theirs, ("source", "first"), ("function", "repeat"), ("bare", "bare")))
    table = Table(f"{title}: each peer's repeat question, ms", "case", *peers, "disagreements")
    for name, (ours, theirs) in results.items():
        figures = (theirs.get(peer, "-") for peer in peers)
        cells = (ms(peer if isinstance(peer, str) else peer["repeat"]) for peer in figures)
        table.row(name, *cells, "; ".join(disagreements(ours, theirs)) or "none")


def main():
    run("Exact mining", CASES)
    run("Small inputs", SMALL_CASES)
