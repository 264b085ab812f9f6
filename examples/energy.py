"""The CARM paper's study: rules between energy indicators and between countries, with a context that the data choose.

python examples/energy.py [PANEL.csv OIL.csv]

PANEL has the columns Country and Year, then a column per indicator. OIL has a year and then a price.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import dbmine

if missing := [path for path in sys.argv[1:] if not Path(path).is_file()]:
    sys.exit(f"There is no file {missing[0]}.")

THRESHOLDS = "min_confidence = 0.7, max_length = 3"
PRUNING = "min_interest = 0.05, min_cpir = 0.5, significance = NULL"


def made_up_panel(countries=60):
    """Wealth drives energy use, geography decides on hydro, and dear oil favours renewables."""
    random, years = np.random.default_rng(0), np.arange(1990, 2016)
    oil = np.interp(years, [1990, 1998, 2008, 2013, 2015], [45, 20, 115, 120, 57])
    country, year = np.divmod(np.arange(countries * len(years)), len(years))
    wealth, rivers = random.lognormal(0, 0.9, countries)[country], random.beta(1, 4, countries)[country]

    def noisy(values):
        return values * random.lognormal(0, 0.12, len(country))

    hydro, wind = noisy(60 * rivers), noisy(np.sqrt(wealth) * oil[year] / 50)
    panel = {
        "Country": [f"Country {number + 1}" for number in country],
        "Year": years[year],
        "Energy per capita": noisy(20_000 * wealth),
        "Oil per capita": noisy(8_000 * wealth),
        "Gas per capita": noisy(5_000 * wealth * (1 - rivers)),
        "Hydro share": hydro,
        "Wind share": wind,
        "Fossil share": 100 - hydro - wind,
        "Coal share": noisy(30 * (1 - rivers) / (1 + wealth)),
    }
    return pd.DataFrame(panel), pd.DataFrame({"year": years, "price": oil})


def show(title, query):
    print(title)
    db.sql(query).show(max_width=160, max_col_width=60)


db = dbmine.connect()
for name, frame in zip(
    ("panel", "oil"), map(pd.read_csv, sys.argv[1:]) if sys.argv[1:] else made_up_panel(), strict=True
):
    db.register(name, frame)

db.sql("""
    CREATE TABLE averages AS SELECT Country, avg(COLUMNS(* EXCLUDE (Country, Year))) FROM panel GROUP BY Country;
    CREATE MINING INDEX indicators ON averages BASKET Country COLUMNS (*);

    -- Transposed: a basket is an indicator's quartile, and its items are the countries in that quartile.
    CREATE TABLE quartiles AS
    SELECT level.item AS level, holder.Country AS country
    FROM index_items('indicators') AS level, matching_baskets('indicators', [level.item]) AS holder;
    CREATE MINING INDEX countries ON quartiles BASKET level ITEM country;

    CREATE TABLE country_years AS
    SELECT panel.*, oil_price FROM panel JOIN (SELECT #1 AS Year, #2 AS oil_price FROM oil) USING (Year);
    CREATE MINING INDEX yearly ON country_years BASKET (Country, Year) COLUMNS (* EXCLUDE (oil_price))
    KEEP (oil_price > 80 AS dear_oil, oil_price < 30 AS cheap_oil, Year IN (2008, 2009) AS crisis)
""")
BRIEF = "antecedent, consequent, count, round(confidence, 2) AS confidence"
show(
    "Between indicators, averaged by country:",
    f"SELECT {BRIEF} FROM (MINE RULES FROM indicators WITH (top_k = 5, max_length = 2))",
)
show(
    "Levels that avoid each other:",
    f"SELECT {BRIEF} FROM (MINE NEGATIVE RULES FROM indicators WITH (top_k = 5, max_length = 2, significance = NULL))",
)
show(
    "Between countries. There are too few baskets for the guard, so these are untested:",
    f"SELECT {BRIEF} FROM (MINE RULES FROM countries WITH (top_k = 5, max_length = 2, significance = NULL))",
)

db.sql("""
    CREATE TABLE pairs AS MINE RULES FROM yearly WITH (min_support = 0.05, min_lift = 1.2, max_length = 2);
    CREATE TABLE contexts AS
    SELECT context, round(max(explained), 2) AS most_explained, round(avg(explained), 3) AS mean_explained
    FROM explain_rules('yearly', 'pairs') WHERE context NOT IN ('basket size', 'Year')
    GROUP BY context ORDER BY mean_explained DESC
""")
show("Country-years: which context explains the most?", "FROM contexts")
CONTEXT = f"CONTEXT (NOT {db.sql('FROM contexts').fetchall()[0][0]})"

CARM = f"FROM yearly {CONTEXT} WITH (min_support = 0.15, {THRESHOLDS}, {PRUNING}"
show(f"The rules left after each stage, with {CONTEXT}:", f"MINE STAGES {CARM})")
show(
    "What the context changes:",
    f"""SELECT context_effect, count(*) AS rules, round(avg(lift), 2) AS lift, round(avg(normal_lift), 2) AS normal_lift
    FROM (MINE CONTEXT RULES {CARM}, show_dropped = true)) GROUP BY ALL ORDER BY ALL""",
)

# PNARM is CARM without a context.
methods = {
    "plain": f"MINE RULES FROM yearly WITH (min_support = {{0}}, {THRESHOLDS})",
    "PNARM": f"MINE CONTEXT RULES FROM yearly WITH (min_support = {{0}}, {THRESHOLDS}, {PRUNING})",
    "CARM": f"MINE CONTEXT RULES FROM yearly {CONTEXT} WITH (min_support = {{0}}, {THRESHOLDS}, {PRUNING})",
}
comparison = " UNION ALL ".join(
    f"SELECT {support} AS min_support, '{method}' AS method, count(*) AS rules,"
    f" round(avg(confidence), 3) AS mean_confidence FROM ({statement.format(support)})"
    for support in (0.1, 0.15, 0.2)
    for method, statement in methods.items()
)
show("The three methods side by side:", comparison)
