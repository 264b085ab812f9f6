"""Runs merchandiser.sql.

python examples/merchandiser.py [online_retail.parquet]
"""

import sys
from pathlib import Path

import dbmine
from dbmine.cli.shell import run_script
from dbmine.cli.shop import load_shop

if missing := [path for path in sys.argv[1:] if not Path(path).is_file()]:
    sys.exit(f"There is no file {missing[0]}.")

MADE_UP = """
    SELECT order_id::VARCHAR AS InvoiceNo, dense_rank() OVER (ORDER BY product)::VARCHAR AS StockCode,
        product AS Description, customer_id AS CustomerID, price AS UnitPrice, store AS Country,
        CASE WHEN order_id % 50 = 0 THEN -1 ELSE 1 + order_id % 3 END AS Quantity,
        day - INTERVAL 14 YEAR AS InvoiceDate
    FROM sales JOIN products USING (product)
"""

db = dbmine.connect()
if sys.argv[1:]:
    db.sql("CREATE TABLE retail AS FROM read_parquet(?)", sys.argv[1:2])
else:
    load_shop(db)
    db.sql(f"CREATE TABLE retail AS {MADE_UP}; DROP TABLE sales")
run_script(db, Path(__file__).with_suffix(".sql").read_text(encoding="utf-8"))
