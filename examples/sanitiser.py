"""Summer seems to sell hand sanitiser, until the outbreak is taken as context.

python examples/sanitiser.py [DAYS.csv]

A file of your own needs the columns summer and high_sales (true or false) and cases (a number).
"""

import sys
from pathlib import Path

import dbmine

if missing := [path for path in sys.argv[1:] if not Path(path).is_file()]:
    sys.exit(f"There is no file {missing[0]}.")

# Twenty weeks. Sales are high in six summer weeks, and five of those fall in an outbreak.
WEEKS = """
    SELECT week <= 10 AS summer, week <= 6 OR week = 11 AS high_sales, CASE WHEN week <= 5 THEN 80 ELSE 15 END AS cases
    FROM range(1, 21) AS weeks(week)
"""
QUESTION = "min_support = 0.25, antecedent = ['summer'], consequent = ['high_sales']"

db = dbmine.connect()
db.sql(f"CREATE TABLE weeks AS {'FROM read_csv(?)' if sys.argv[1:] else WEEKS}", sys.argv[1:2])
db.sql("CREATE MINING INDEX weekly ON weeks FLAGS (summer, high_sales) KEEP (cases)")

print("Without context, summer leads to high sales:")
db.sql(
    f"SELECT antecedent, consequent, support, confidence, lift FROM (MINE RULES FROM weekly WITH ({QUESTION}))"
).show()

print("With 10 to 20 cases a week as normal, the rule is dropped, and hardly holds in normal weeks:")
db.sql(f"""
    SELECT support, adjusted_support, context_effect, failed_test, confidence, normal_confidence
    FROM (MINE CONTEXT RULES FROM weekly CONTEXT (cases BETWEEN 10 AND 20) WITH ({QUESTION}, show_dropped = true))
""").show()
