import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import dbmine

EXAMPLES = int(os.environ.get("DBMINE_EXAMPLES", 60))
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=EXAMPLES, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture
def db():
    with dbmine.connect() as database:
        yield database


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("DBMINE_DATA")
    if not folder:
        pytest.skip("set DBMINE_DATA to the folder of public data sets")
    return Path(folder).resolve()


@pytest.fixture
def shop(db):
    """Ten orders, indexed as `baskets`."""
    db.sql("""
        CREATE TABLE sales AS
        SELECT id AS order_id, unnest(string_split(goods, '')) AS product, 2.5 AS price,
            CASE WHEN id <= 6 THEN 'France' ELSE 'Spain' END AS country, id * 3 AS heat
        FROM unnest(['ABD', 'ABCD', 'BD', 'BCDE', 'ACE', 'BDF', 'AEF', 'CF', 'BCF', 'ABCDF'])
            WITH ORDINALITY t(goods, id);
        CREATE MINING INDEX baskets ON sales BASKET order_id ITEM product KEEP (country, heat, sum(price) AS revenue)
    """)
    return db


@pytest.fixture(scope="module")
def shared_db():
    """For Hypothesis, which runs many examples in one test."""
    with dbmine.connect() as database:
        yield database
