"""`dbmine mine` on Groceries as a whole process, beside the same job as an mlxtend script."""

import subprocess
import sys

from benchmarks import datasets
from benchmarks.harness import Table, median_seconds, ms, times

SCRIPT = """
import csv, sys
import pandas as pd
from mlxtend.frequent_patterns import association_rules, fpgrowth
from mlxtend.preprocessing import TransactionEncoder
baskets, encoder = list(csv.reader(open(sys.argv[1]))), TransactionEncoder()
frame = pd.DataFrame(encoder.fit_transform(baskets), columns=encoder.columns_)
rules = association_rules(fpgrowth(frame, float(sys.argv[2]), use_colnames=True), len(frame), min_threshold=0.5)
rules[rules.consequents.map(len) == 1].to_csv(sys.stdout)
"""


def process_seconds(*arguments, **limits):
    command = [sys.executable, *map(str, arguments)]
    return median_seconds(lambda: subprocess.run(command, check=True, capture_output=True), **limits)


def main():
    file = datasets.path("groceries.csv")
    table = Table("The command line on Groceries", "min_support", "dbmine, ms", "mlxtend, ms", "gain")
    for support in (0.01, 0.001, 0.0005):
        ours = process_seconds(
            "-m", "dbmine", "mine", file, "--min-support", support, "--min-confidence", 0.5, patience=10
        )
        theirs = process_seconds("-c", SCRIPT, file, support, patience=10)
        table.row(support, ms(ours), ms(theirs), times(theirs, ours))
    table.row("--help", ms(process_seconds("-m", "dbmine", "--help")), "-", "-")
