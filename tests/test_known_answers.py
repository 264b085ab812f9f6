"""Published and independently recomputed results on public data."""

import moocore
import numpy as np
import pytest
from helpers import count, records, rows

import dbmine

FILES = {
    "groceries": "groceries.csv",
    "chess": "chess.dat.gz",
    "mushroom": "mushroom.dat.gz",
    "retail": "retail.dat.gz",
    "t10": "T10I4D100K.dat.gz",
    "adult_baskets": "adult_arules_baskets.csv.gz",
}
OBJECTIVES = ("confidence", "coverage", "comprehensibility", "interestingness")


@pytest.fixture(scope="module")
def db(data):
    with dbmine.connect() as database:
        for name, file in FILES.items():
            database.sql(f"CREATE TABLE {name} AS FROM read_baskets(?)", [str(data / file)])
            database.sql(f"CREATE MINING INDEX {name} ON {name} ITEMS items")
        for name, file in {"titanic": "titanic.csv", "car": "car.csv", "fungi": "mushroom.csv"}.items():
            database.sql(f"CREATE TABLE {name} AS FROM read_csv(?, all_varchar = true)", [str(data / file)])
            database.sql(f"CREATE MINING INDEX {name} ON {name} COLUMNS (*)")
        yield database


@pytest.mark.parametrize(
    ("index", "min_count", "expected"),
    [
        ("groceries", 10, (13_492, 13_464, 7_794)),
        ("chess", 2_557, (8_227, 5_083, 226)),
        ("mushroom", 813, (574_431, 4_885, 547)),
        ("retail", 89, (7_589, 7_572, 3_452)),
        ("t10", 100, (27_532, 26_806, 4_054)),
    ],
)
def test_itemset_counts(db, index, min_count, expected):
    for kind, size in zip(("frequent", "closed", "maximal"), expected, strict=True):
        assert count(db, f"MINE ITEMSETS FROM {index} WITH (min_count = {min_count}, kind = '{kind}')") == size


@pytest.mark.parametrize(
    ("index", "support", "confidence", "more", "expected"),
    [
        ("groceries", 0.001, 0.5, "", 5_668),
        ("groceries", 0.001, 0.5, "non_redundant = true", 5_096),
        ("groceries", 0.001, 0.5, "consequent = ['whole milk']", 2_679),
        ("groceries", 0.006, 0.25, "", 463),
        ("adult_baskets", 0.01, 0.6, "max_length = 10", 276_437),
        ("titanic", 0.005, 0.8, "consequent = ['Survived']", 12),
        ("titanic", 0.005, 0.8, "consequent = ['Survived'], non_redundant = true", 8),
        ("retail", 0.0002, 0.5, "", 57_044),
        ("retail", 0.0002, 0.5, "max_consequent = NULL", 67_391),
        ("chess", 0.75, 0.9, "", 118_220),
        ("chess", 0.75, 0.9, "max_consequent = NULL", 1_088_117),
    ],
)
def test_rule_counts(db, index, support, confidence, more, expected):
    options = f"min_support = {support}, min_confidence = {confidence}, {more}"
    assert count(db, f"MINE RULES FROM {index} WITH ({options})") == expected


def test_large_results_are_the_same_by_statement_and_by_function(db):
    digest = "SELECT count(*), sum(hash(items, count)), bool_and(items = list_sort(items)) FROM"
    by_statement = rows(db, f"{digest} (MINE ITEMSETS FROM mushroom WITH (min_count = 813))")
    assert by_statement == rows(db, f"{digest} mine_itemsets('mushroom', min_count := 813)")
    assert by_statement[0][2]


def test_groceries_by_group(db, data):
    lines = f"""(
        SELECT basket, level2 FROM (SELECT basket, unnest(items) AS item FROM groceries) AS line
        JOIN '{data}/groceries_hierarchy.csv' AS tree ON trim(tree.item) = line.item
    )"""
    assert (
        count(db, f"MINE RULES FROM {lines} BASKET basket ITEM level2 WITH (min_support = 0.01, min_confidence = 0.5)")
        == 533
    )


def test_every_measure_of_one_rule(db):
    (rule,) = records(
        db,
        """SELECT r.*, unnest(rule_measures(r)) FROM (MINE RULES FROM groceries WITH (min_count = 12)) AS r
        WHERE antecedent = ['Instant food products', 'soda'] AND consequent = ['hamburger meat']""",
    )
    expected = {
        "count": 12, "confidence": 0.6315789, "lift": 18.995654, "leverage": 0.0011559, "conviction": 2.6240395,
        "cpir": 0.61890818, "jaccard": 0.035928144, "cosine": 0.15224063, "kulczynski": 0.3341381,
        "imbalance": 0.92215569, "phi": 0.14682718, "kappa": 0.065953416, "odds_ratio": 51.706122,
        "yule_q": 0.96205374, "chi_squared": 212.0251, "p_value": 6.1164447e-14,
    }  # fmt: skip
    assert {name: rule[name] for name in expected} == pytest.approx(expected, rel=1e-6, abs=0)


def test_top_leverage(db):
    best = records(db, "MINE RULES FROM groceries WITH (top_k = 2)")
    vegetables = ["other vegetables", "root vegetables"]
    assert [rule["antecedent"] + rule["consequent"] for rule in best] == [vegetables, vegetables[::-1]]
    assert best[0]["leverage"] == pytest.approx(0.0262914, abs=1e-7)


def hypervolume(front):
    return moocore.hypervolume([[rule[name] for name in OBJECTIVES] for rule in front], ref=[0] * 4, maximise=True)


@pytest.mark.parametrize(
    ("index", "max_length", "size", "points", "volume"),
    [
        ("groceries", 5, 4, 4, 0.069797),
        ("titanic", 5, 17, 17, 0.505124),
        ("car", 5, 12, 8, 0.389698),
    ],
)
def test_fronts(db, index, max_length, size, points, volume):
    front = records(db, f"MINE PARETO RULES FROM {index} WITH (max_length = {max_length})")
    assert (len(front), len({rule["point"] for rule in front}), front[0]["exact"]) == (size, points, True)
    assert hypervolume(front) == pytest.approx(volume, abs=1e-6)
    evolved = records(db, f"MINE PARETO RULES FROM {index} WITH (max_length = {max_length}, method = 'evolve')")
    assert hypervolume(evolved) >= 0.97 * volume


def test_findings_of_groceries(db):
    found = records(db, "MINE FINDINGS FROM groceries WITH (top_k = NULL, max_length = 2)")
    evidence = {frozenset(r["antecedent"] + r["consequent"]): (r["direction"], round(r["evidence"], 1)) for r in found}
    assert sorted(direction for direction, _ in evidence.values()) == ["apart"] + ["together"] * 16
    assert evidence[frozenset(["bottled beer", "liquor"])] == ("together", 46.9)
    assert evidence[frozenset(["flour", "sugar"])] == ("together", 34.4)
    assert evidence[frozenset(["whole milk", "UHT-milk"])] == ("apart", 19.0)


@pytest.mark.parametrize("index", ["titanic", "fungi"])
def test_wide_tables_give_findings(db, index):
    assert len(records(db, f"MINE FINDINGS FROM {index}")) >= 5


def test_shuffled_groceries_have_no_front(db):
    random = np.random.default_rng(0)
    counts = db.sql("SELECT item, count FROM index_items('groceries')").fetchall()
    shuffled = [[] for _ in range(9835)]
    for item, size in counts:
        for basket in random.choice(9835, size, replace=False):
            shuffled[basket].append(item)
    with pytest.warns(dbmine.Notice, match="significance"):
        assert len(db.sql("MINE PARETO RULES FROM (SELECT unnest(?) AS items) ITEMS items", [shuffled])) == 0


def test_adult_keeps_tied_columns_and_gives_a_constrained_front(db, data):
    db.sql(f"CREATE MINING INDEX adult ON '{data}/adult.csv.gz' COLUMNS (*) MISSING ('?')")
    gains = dict(rows(db, "SELECT value, count FROM index_items('adult') WHERE \"column\" = 'capital_gain'"))
    assert (gains["0"], len(gains)) == (44_807, 4)
    front = records(db, "MINE PARETO RULES FROM adult WITH (consequent = ['income=>50K'])")
    assert {(*rule["consequent"], rule["exact"]) for rule in front} == {("income=>50K", True)}
    assert max(rule["confidence"] for rule in front) > 0.99
    assert not any("capital_loss=0" in rule["antecedent"] for rule in front[:5])


def test_summer_demand_is_the_weather(db, data):
    (rule,) = records(
        db,
        f"""MINE CONTEXT RULES
        FROM (SELECT season = 3 AS summer, cnt >= 281 AS high, temp FROM '{data}/bike_hour.csv') FLAGS (summer, high)
        CONTEXT (temp BETWEEN 0.3 AND 0.6)
        WITH (min_support = 0.01, forms = [], antecedent = 'summer', show_dropped = true)""",
    )
    assert rule["normal_lift"] < 1 < rule["lift"]
    assert rule["context_effect"] == "dropped"
