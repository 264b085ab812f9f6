"""Every feature through every interface, on generated inputs of two sizes. Cells are statement / function, in ms."""

import tempfile
from pathlib import Path

import dbmine
from benchmarks import datasets
from benchmarks.cli import process_seconds
from benchmarks.harness import Table, median_seconds, ms, storing, wanted
from dbmine.miners import MINERS

# The generator, its smaller size, the support for itemsets and rules, and that for negative and context rules.
INPUTS = {
    "tiny": ("survey", 20, 0.6, 0.6),
    "sparse": ("orders", 1_000_000, 0.0002, 0.003),
    "dense": ("survey", 100_000, 0.2, 0.3),
    "clicks": ("clicks", 100_000, 0.0005, 0.005),
    "long text": ("orders", 200_000, 0.0005, 0.003),
}
FEATURES = {
    "itemsets": ("itemsets", "", "min_support = {low}"),
    "closed": ("itemsets", "", "min_support = {low}, kind = 'closed'"),
    "maximal": ("itemsets", "", "min_support = {low}, kind = 'maximal'"),
    "rules": ("rules", "", "min_support = {low}, min_confidence = 0.3"),
    "non-redundant": ("rules", "", "min_support = {low}, min_confidence = 0.3, non_redundant = true"),
    "top 20": ("rules", "", "top_k = 20"),
    "PER 300 groups": ("rules", "per", "min_support = {high}, min_count = 20, max_length = 2"),
    "negative": ("negative", "", "min_support = {high}"),
    "context": ("context", "context", "min_support = {high}"),
    "findings": ("findings", "", "top_k = 20"),
    "findings, GIVEN": ("findings", "given", "top_k = 20"),
    "findings, PER 300 groups": ("findings", "per", "top_k = 5"),
    "differences": ("differences", "halves", "top_k = 20"),
    "one antecedent": ("rules", "", "min_support = {low}, antecedent = (SELECT [min(item)] FROM lines)"),
    "Pareto": ("pareto", "", "seed = 0"),
}
CLAUSES = {
    "": ("", ""),
    "per": ("PER store", "per := 'store',"),
    "halves": ("PER half", "per := 'half',"),
    "given": ("GIVEN heat", "given := 'heat',"),
    "context": ("CONTEXT (heat <= 30)", "context := {heat: [NULL, 30]},"),
}
QUICKLY = {"runs": 3, "patience": 1}


def _time(db, query):
    try:
        return ms(storing(db, query, **QUICKLY)[0])
    except dbmine.Error:
        return "refused"


def _column(name, scale):
    generator, size, low, high = INPUTS[name]
    db = dbmine.connect()
    datasets.load(db, f"{generator} {size * scale}")
    if name == "long text":
        db.sql("CREATE OR REPLACE TABLE lines AS SELECT basket, repeat(md5(item::VARCHAR), 6) AS item FROM lines")
    kept = "basket % 300 AS store, basket % 41 AS heat, basket % 2 AS half"
    index = f"CREATE OR REPLACE MINING INDEX b ON lines BASKET basket ITEM item KEEP ({kept})"
    cells = {"lines": len(db.sql("FROM lines")), "build": ms(median_seconds(lambda: db.sql(index), **QUICKLY))}
    for feature, (miner, clause, options) in FEATURES.items():
        options, (words, argument) = options.format(low=low, high=high), CLAUSES[clause]
        statement = f"MINE {MINERS[miner].keyword} FROM b {words} WITH ({options})"
        function = f"FROM {MINERS[miner].function}('b', {argument} {options.replace('=', ':=')})"
        cells[feature] = f"{_time(db, statement)} / {_time(db, function)}"
    db.sql(f"""
        CREATE TABLE rules AS MINE RULES FROM b WITH (min_support = {low}, top_k = 1000);
        CREATE TABLE carts AS SELECT basket, list(item) AS items FROM lines GROUP BY basket
    """)
    cells["evaluate 1,000 rules"] = _time(db, "FROM evaluate_rules('b', 'rules')")
    cells["explain 1,000 rules"] = _time(db, "FROM explain_rules('b', 'rules')")
    cells["bought_together"] = _time(db, "FROM bought_together('b')")
    cells["backtest"] = _time(db, "FROM backtest('b', 'rules', 'store < 30')")
    cells["recommend for every basket"] = _time(db, "FROM recommend('rules', 'carts')")
    with tempfile.TemporaryDirectory() as folder:
        db.sql("FROM lines").to_csv(file := str(Path(folder, "lines.csv")))
        cells["`dbmine mine lines.csv`"] = ms(process_seconds("-m", "dbmine", "mine", file, runs=1))
    return cells


def main():
    for scale in (1, 10):
        columns = {name: _column(name, scale) for name in INPUTS if wanted(f"{name} x{scale}.")}
        table = Table(f"Every feature at {scale}x size, ms", "feature", *columns)
        for feature in next(iter(columns.values()), ()):
            table.row(feature, *(cells[feature] for cells in columns.values()))
