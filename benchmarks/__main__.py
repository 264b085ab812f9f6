"""python -m benchmarks [SUITE ...]: print each suite's figures as Markdown tables."""

import argparse
import importlib
import os
import platform
import warnings

SUITES = (
    "exact",
    "answers",
    "ranges",
    "partners",
    "carm",
    "pareto",
    "analyst",
    "warehouse",
    "slices",
    "cli",
    "spark",
    "sweep",
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)} (default: exact)")
    parser.add_argument("--only", default="", help="run only the cases whose name holds this text")
    parser.add_argument("--skip", default="", help="leave out these comma-separated peers")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no suite named {', '.join(unknown)}")
    if "DBMINE_DATA" not in os.environ:
        parser.error("set DBMINE_DATA to the folder of public data sets (see docs/benchmarks.md)")
    os.environ["DBMINE_BENCH_ONLY"], os.environ["DBMINE_BENCH_SKIP"] = arguments.only, arguments.skip
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    warnings.simplefilter("ignore")
    for suite in arguments.suites or SUITES[:1]:
        importlib.import_module(f"benchmarks.{suite}").main()
