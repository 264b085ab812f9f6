"""dbmine compile"""

import warnings

# Between them, these reach every kernel but Spark's.
_STATEMENTS = (
    "CREATE MINING INDEX b ON sales BASKET order_id ITEM product CUSTOMER customer_id KEEP (store, day)",
    "CREATE TABLE r AS MINE FINDINGS FROM b GIVEN store",
    "MINE FINDINGS FROM sales COLUMNS (store, product, day)",
    "MINE DIFFERENCES FROM b PER store",
    "MINE RULES FROM b WITH (min_support = 0.01)",
    "MINE RULES FROM b WITH (top_k = 5, significance = NULL, consequent = 'gin')",
    "MINE RULES FROM b WITH (top_k = 5, non_redundant = true)",
    "MINE ITEMSETS FROM b WITH (min_support = 0.01)",
    "MINE ITEMSETS FROM b WITH (min_support = 0.01, kind = 'closed')",
    "MINE CONTEXT RULES FROM b CONTEXT (order_id <= 9000) WITH (min_support = 0.05)",
    "MINE CONTEXT RULES FROM b CONTEXT (order_id <= 9000) WITH (min_support = 0.05, adjustment = 'rescale')",
    "MINE PARETO RULES FROM b WITH (method = 'evolve', generations = 2)",
    "MINE PARETO RULES FROM b WITH (significance = NULL, max_length = 2)",
    "SELECT rule_measures(e) FROM evaluate_rules('b', 'r') AS e",
    "FROM explain_rules('b', 'r')",
    "SELECT count(*) FROM rule_baskets('b', 'r')",
    "WITH carts AS (SELECT 1 AS basket, ['gin'] AS items) FROM recommend('r', 'carts')",
    "FROM bought_together('b')",
    "FROM backtest('b', 'r', 'order_id > 9000')",
    "CREATE MINING INDEX w ON sales COLUMNS (store, day)",
)


def compile_kernels() -> None:
    """Compile every kernel now, so that no later run waits. Use it as a step in building an image."""
    from rich.console import Console
    from rich.progress import track

    from dbmine import Notice, connect
    from dbmine.cli.shop import load_shop

    with connect() as db, warnings.catch_warnings(action="ignore", category=Notice):
        load_shop(db)
        for statement in track(_STATEMENTS, "Compiling", console=Console(stderr=True)):
            db.sql(statement)
