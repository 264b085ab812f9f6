"""dbt sends SQL straight to DuckDB, so index statements go in a Python model."""

import dbmine


def model(dbt, session):
    dbt.ref("sales")
    db = dbmine.connect(session)
    db.sql("CREATE MINING INDEX IF NOT EXISTS baskets ON sales BASKET order_id ITEM product")
    db.sql("REFRESH MINING INDEX baskets")
    return db.sql("MINE ITEMSETS FROM baskets WITH (min_count = 3, kind = 'closed')")
