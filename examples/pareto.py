"""The best rules with no thresholds, and three ways to choose among them.

python examples/pareto.py [BASKETS.csv]

A file of your own has one basket a line.
"""

import sys
from pathlib import Path

import dbmine
from dbmine.cli.shop import load_shop

if missing := [path for path in sys.argv[1:] if not Path(path).is_file()]:
    sys.exit(f"There is no file {missing[0]}.")

db = dbmine.connect()
if sys.argv[1:]:
    db.sql("CREATE TEMP MINING INDEX baskets ON read_baskets(?) ITEMS items", sys.argv[1:2])
else:
    load_shop(db)
    db.sql("CREATE TEMP MINING INDEX baskets ON sales BASKET order_id ITEM product")

db.sql("CREATE TABLE front AS MINE PARETO RULES FROM baskets")
db.sql("SELECT count(*) AS rules, count(DISTINCT point) AS points, bool_and(exact) AS exact FROM front").show()

CHOICES = {
    "The surest: for an offer that must rarely miss.": "ORDER BY confidence DESC, count DESC",
    "The widest: for reaching most buyers of the consequent.": "ORDER BY coverage DESC",
    "The most even.": "ORDER BY least(confidence, coverage, comprehensibility, interestingness) DESC",
}
for purpose, order in CHOICES.items():
    print(purpose)
    db.sql(f"""
        SELECT antecedent, consequent, count, round(COLUMNS('confidence|coverage|comprehensibility|interestingness'), 2)
        FROM (FROM front {order} LIMIT 3)
    """).show(max_width=160)
