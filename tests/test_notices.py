"""What was passed over, and why a result is empty."""

import pytest
from helpers import fails, rows

import dbmine

SOURCES = ["baskets", "sales BASKET order_id ITEM product"]


def noticed(db, sql):
    with pytest.warns(dbmine.Notice) as notices:
        found = db.sql(sql).fetchall()
    return found, " ".join(str(notice.message) for notice in notices)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("option", ["antecedent", "consequent", "exclude"])
def test_an_item_that_did_not_sell_is_passed_over(shop, source, option):
    question = f"MINE RULES FROM {source} WITH (min_count = 2, {option} = {{}})"
    found, notice = noticed(shop, question.format(["A", "unsold"]))
    assert sorted(found, key=repr) == rows(shop, question.format(["A"])) != []
    assert f"{option} names 'unsold'" in notice
    if option == "exclude":
        assert noticed(shop, question.format(["unsold"]))[0]
    else:
        fails(shop, question.format(["unsold"]), "no basket holds")


@pytest.mark.parametrize("miner", ["RULES", "NEGATIVE RULES", "PARETO RULES"])
@pytest.mark.parametrize(
    ("clauses", "phrase"),
    [
        ("WHERE country = 'france' WITH (min_count = 1)", "No basket meets the condition country = 'france'"),
        ("WITH (min_count = 1, consequent = [])", "consequent allows none of the items in these 10 baskets"),
        ("WHERE order_id < 4 WITH (min_count = 1, consequent = ['F'])", "consequent names 'F'"),
    ],
)
def test_an_empty_result_names_its_cause_on_an_index_and_a_source_alike(shop, miner, clauses, phrase):
    indexed, direct = (noticed(shop, f"MINE {miner} FROM {source} {clauses}") for source in SOURCES)
    assert indexed == direct
    assert (indexed[0], phrase in indexed[1], "guard" in indexed[1]) == ([], True, False)


def test_rows_with_no_key_are_counted(shop):
    shop.sql("UPDATE sales SET order_id = NULL WHERE order_id = 1")
    for question in (
        f"MINE RULES FROM {SOURCES[1]} WITH (min_count = 2)",
        "FROM mine_itemsets('sales', basket := 'order_id', columns := 'product', top_k := 1)",
    ):
        assert "Skipped 3 rows" in noticed(shop, question)[1]


@pytest.mark.parametrize("kind", ["DECIMAL(18, 3)", "DECIMAL(38, 3)"])
def test_constraints_keep_every_digit(db, kind):
    source = f"(SELECT [890123456789012.341, 890123456789012.342]::{kind}[] AS i) ITEMS i"
    found = rows(
        db,
        f"SELECT items::VARCHAR FROM (MINE ITEMSETS FROM {source} WITH (min_count = 1, exclude = 890123456789012.341))",
    )
    assert found == [("[890123456789012.342]",)]
