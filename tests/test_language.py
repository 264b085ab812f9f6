from datetime import date

import duckdb
import pytest
from helpers import count, fails, one, records, rows
from hypothesis import given, settings
from hypothesis import strategies as st

import dbmine
from dbmine.language.script import split_script

MINE = "MINE RULES FROM baskets WITH (min_count = 4)"
SIZE = 4


@pytest.mark.parametrize(
    "query",
    [
        MINE,
        f"({MINE});",
        "mine /* which */ rules\nfrom baskets -- all\n with (MIN_COUNT = 2 + 2,) order by lift desc limit 100",
        f"SELECT r.* FROM ({MINE}) r JOIN (SELECT DISTINCT product FROM sales) p ON p.product = r.consequent[1]",
        f"WITH r AS ({MINE}) FROM r",
        f"{MINE} UNION {MINE}",
        f"FROM ({MINE} LIMIT 0) UNION ALL {MINE}",
        f"CREATE TABLE r AS {MINE}; FROM r",
        f"CREATE VIEW v AS {MINE}; FROM v",
        f"CREATE TABLE r AS {MINE} LIMIT 0; INSERT INTO r BY NAME {MINE}; FROM r",
        f"CREATE MACRO m(n) AS TABLE {MINE.replace('4', 'n')}; FROM m(4)",
        f"PREPARE p AS {MINE.replace('4', '$1')}; EXECUTE p(4)",
        "CREATE MACRO m(h) AS TABLE MINE RULES FROM baskets WHERE heat > h WITH (min_count = 4); FROM m(0)",
        "PREPARE p AS MINE RULES FROM sales BASKET order_id ITEM product WHERE heat > $1 WITH (min_count = 4);"
        " EXECUTE p(0)",
        "FROM (VALUES (0), (99)) t(h), (MINE RULES FROM baskets WHERE heat > h WITH (min_count = 4))",
        f"FROM range({SIZE}) WHERE EXISTS ({MINE})",
        f"FROM (VALUES (4), (99)) t(n), ({MINE.replace('4', 'n')})",
        "WITH sales AS (FROM main.sales WHERE product != 'E')"
        " MINE RULES FROM sales BASKET order_id ITEM product WITH (min_count = 4)",
        "WITH n AS (SELECT 4) MINE RULES FROM baskets WITH (min_count = (FROM n))",
        f"MINE RULES FROM baskets WHERE (SELECT count(*) FROM ({MINE})) > 0 WITH (min_count = 4)",
        "MINE RULES FROM query_table('sales') BASKET order_id ITEM product WITH (min_count = 4)",
        "FROM mine_rules('sales', basket := 'order_id', item := 'product', min_count := 4)",
        "SELECT r.* FROM (SELECT 4 AS baskets, 1 AS items) t, mine_rules('baskets', min_count := t.baskets) r",
    ],
)
def test_mine_stands_wherever_a_select_can(shop, query):
    assert len(shop.sql(query)) == SIZE


def test_copy_explain_and_describe(shop, tmp_path):
    shop.sql(f"COPY ({MINE}) TO '{tmp_path}/r.parquet'")
    assert count(shop, f"FROM '{tmp_path}/r.parquet'") == SIZE
    shop.sql("DELETE FROM sales WHERE order_id = 1")  # Mining would now fail, so these do not mine.
    assert len(shop.sql(f"EXPLAIN {MINE}")) == 1
    assert shop.sql(f"DESCRIBE {MINE}").fetchall()[0][:2] == ("antecedent", "VARCHAR[]")


def test_columns(shop):
    counts = ["count", "antecedent_count", "consequent_count", "baskets"]
    measures = ["support", "confidence", "lift", "coverage", "leverage", "conviction", "cpir"]
    rule = ["antecedent", "consequent", *counts, *measures]
    negative = [*rule, "antecedent_negated", "consequent_negated", "joint_count", "expected_count"]
    expected = {
        "itemsets": ["items", "count", "baskets", "support"],
        "rules": rule,
        "negative rules": negative,
        "context rules": [
            *negative,
            "adjusted_support",
            "context_effect",
            "normal_count",
            "normal_confidence",
            "normal_lift",
            "failed_test",
        ],
        "pareto rules": [*rule, "comprehensibility", "interestingness", "point", "exact"],
    }
    for miner, columns in expected.items():
        options = "min_count = 1" + ", significance = NULL" * (miner != "itemsets")
        statement = shop.sql(f"MINE {miner} FROM baskets PER country WITH ({options})")
        function = shop.sql(
            f"FROM mine_{miner.replace(' ', '_')}('baskets', per := 'country', {options.replace('=', ':=')})"
        )
        assert statement.columns == function.columns == ["country", *columns]
        assert (statement.types, statement.fetchall()) == (function.types, function.fetchall())


@pytest.mark.parametrize(
    "query", [MINE, f"FROM ({MINE}) LIMIT 99", "FROM v", "FROM mine_rules('baskets', min_count := 4)"]
)
def test_mining_runs_at_once_and_once(shop, query):
    shop.sql(f"CREATE VIEW v AS {MINE}")
    result = shop.sql(query)
    shop.sql("DROP MINING INDEX baskets; DROP TABLE sales")
    assert "antecedent" in repr(result)
    assert len(result.df()) == len(result.filter("count > 0").fetchall()) == SIZE


def test_parameters(shop):
    expected = rows(shop, "MINE RULES FROM baskets WHERE country = 'France' WITH (min_count = 3) LIMIT 50")
    assert expected
    assert (
        rows(shop, "MINE RULES FROM baskets WHERE country = ? WITH (min_count = ?::INT) LIMIT ?", ["France", 3, 50])
        == expected
    )
    named = """MINE RULES FROM sales BASKET order_id ITEM product WHERE country = $c AND heat >= 0-$n
        WITH (min_count = -$n) LIMIT $most"""
    assert rows(shop, named, {"c": "France", "n": -3, "most": 50}) == expected
    assert (
        rows(shop, "MINE RULES FROM baskets WHERE country = ? WITH (min_count = 1)", ["'; DROP TABLE sales; --"]) == []
    )
    shop.sql(
        "CREATE MINING INDEX b ON sales COLUMNS (heat BINS ?) WHERE ? < current_date", [[0, 10, 99], date(2000, 1, 1)]
    )
    assert count(shop, "FROM index_items('b')") == 2
    fails(shop, "MINE RULES FROM baskets WITH (top_k = ?)", "No value")
    fails(shop, MINE, "no parameter", params=[1])


def test_clause_words_are_not_reserved(db):
    db.sql("CREATE TABLE rules AS SELECT 1 AS basket, unnest(['a', 'b']) AS item, 5 AS context, 6 AS per, 7 AS keep")
    clauses = "WHERE context < per AND keep = 7 PER per CONTEXT (context BETWEEN 1 AND keep) WITH (min_count = 1)"
    db.sql("CREATE MINING INDEX mine ON rules BASKET basket ITEM item KEEP (context, per, keep)")
    for source in ("mine", "rules BASKET basket ITEM CASE WHEN keep > per THEN rules.item END"):
        assert records(db, f"MINE STAGES FROM {source} {clauses}")[0]["positive"] == 2


def test_awkward_names_stay_names(db):
    db.sql(
        """
        CREATE TABLE "my.sales; --" AS SELECT 1 AS "or""der", unnest(['it''s', '$x {0}']) AS "the item", 'é' AS "$a'b";
        CREATE MINING INDEX "i'd.x"""
        + '""'
        + """" ON "my.sales; --" BASKET "or""der" ITEM "the item" KEEP ("$a'b");
        REFRESH MINING INDEX "i'd.x"""
        + '"""'
    )
    assert rows(db, 'MINE RULES FROM "i\'d.x""" PER "$a\'b" WITH (min_count = 1, consequent = ?)', ["it's"])[0][:3] == (
        "é",
        ["$x {0}"],
        ["it's"],
    )
    call = "FROM mine_rules(?, basket := ?, item := ?, min_count := 1)"
    assert len(db.sql(call, ['"my.sales; --"', 'or"der', "the item"])) == 2
    fails(db, call, "does not exist", params=["t; DROP TABLE x", "a", "b"])
    fails(db, "FROM mine_rules('b', filter := 'true) UNION (SELECT 1', top_k := 1)", "filter")


@pytest.mark.parametrize(
    ("statement", "phrases"),
    [
        ("MINE RULS FROM baskets", ["Did you mean 'RULES'", "line 1, column 6"]),
        ("MINE RULES FROM baskets\nWITH (min_suport = 0.1)", ["Did you mean 'min_support'", "line 2, column 7"]),
        ("FROM mine_rules('baskets', min_suport := 0.1)", ["Did you mean 'min_support'"]),
        ("MINE RULES FROM baskets WITH (min_support = 5)", ["min_count = 5"]),
        ("MINE RULES FROM baskets WITH (min_support = 0)", ["above 0"]),
        ("MINE RULES FROM baskets WITH (min_support = 'nan'::DOUBLE)", ["above 0"]),
        ("MINE RULES FROM baskets WITH (min_count = 0.5)", ["min_support"]),
        ("MINE RULES FROM baskets WITH (top_k = 1, top_k = 2)", ["twice"]),
        ("MINE RULES FROM baskets WITH (top_k = 1, rank_by = 'lfit')", ["Did you mean 'lift'"]),
        ("MINE RULES FROM baskets WITH (top_k = 1, kind = 'closed')", ["mine_itemsets"]),
        ("MINE RULES FROM baskets WITH (top_k = 1, max_length = 1)", ["at least 2"]),
        ("MINE RULES FROM baskets WITH (top_k = 1, consequent = ['a'])", ["no basket holds", "Did you mean 'A'"]),
        ("MINE RULES FROM baskets", ["top_k", "min_support = 0."]),
        ("MINE RULES FROM basket WITH (top_k = 1)", ["Did you mean 'baskets'"]),
        ("MINE RULES FROM sales WITH (top_k = 1)", ["BASKET", "CREATE MINING INDEX"]),
        ("MINE RULES FROM sales AS s BASKET order_id ITEM product", ["no alias"]),
        ("MINE RULES FROM sales BASKET order_id ITM product", ["Did you mean 'ITEM'"]),
        ("MINE RULES FROM sales BASKET order_id ITEM prodct WITH (top_k = 1)", ["prodct", "product"]),
        ("MINE RULES FROM sales ITEM product", ["needs a key"]),
        ("MINE RULES FROM baskets WITH (top_k = 1) WHERE lift > 1", ["subquery"]),
        ("MINE RULES FROM baskets WHERE country = 'France", ["never closed"]),
        ("MINE RULES FROM baskets WHERE price > 1 WITH (top_k = 1)", ["KEEP (price)"]),
        ("MINE RULES FROM baskets PER contry WITH (top_k = 1)", ["Did you mean 'country'"]),
        ("MINE RULES FROM baskets CONTEXT (heat <= 5)", ["MINE CONTEXT RULES"]),
        (
            "MINE CONTEXT RULES FROM baskets CONTEXT (heat BETWEEN 20 AND 10) WITH (min_count = 1)",
            ["20, above", "Swap"],
        ),
        ("MINE CONTEXT RULES FROM baskets CONTEXT (country <= 5) WITH (min_count = 1)", ["VARCHAR", "PER"]),
        ("MINE CONTEXT RULES FROM baskets CONTEXT (price * 2 <= 5) WITH (min_count = 1)", ["KEEP (price)"]),
        ("MINE CONTEXT RULES FROM baskets CONTEXT (heat) WITH (min_count = 1)", ["BETWEEN"]),
        ("MINE PARETO RULES FROM baskets WITH (population = 1)", ["population"]),
        ("MINE PARETO RULES FROM baskets WITH (mutation = 1.5)", ["at most 1"]),
        ("MINE PARETO RULES FROM baskets WITH (exclude = ['A', 'B', 'C', 'D', 'E'])", ["two usable items"]),
        ("CREATE MINING INDEX baskets ON sales ITEMS [product]", ["already exists"]),
        ("CREATE MINING INDEX b ON sales ITEMS product", ["needs a list"]),
        ("CREATE MINING INDEX nowhere.b ON sales ITEMS [product]", ["no schema"]),
        ("DROP MINING INDEX basket", ["Did you mean 'baskets'"]),
        ("MINE RULES FROM sales JOIN t USING (x)", ["put it in a query"]),
        ("MINE CONTEXT RULES FROM baskets CONTEXT (sum(heat) <= 2) WITH (min_count = 1)", ["KEEP (sum(heat) AS"]),
        (
            "CREATE MINING INDEX b ON sales BASKET order_id ITEM product KEEP (price * ord(product) AS p)",
            ["min(price * ord(product)) AS p"],
        ),
        ("SHOW MINING INDEX", ["INDEXES"]),
        ("FROM recommend('sales', 'sales')", ['"sales"', "antecedent"]),
    ],
)
def test_errors_name_their_cause_and_leave_a_transaction_alive(shop, statement, phrases):
    shop.sql("BEGIN; CREATE TABLE mine AS SELECT 1")
    fails(shop, statement, *phrases)
    shop.sql("COMMIT")
    assert count(shop, "FROM mine") == 1


def test_a_plain_connection_gets_the_message_inside_duckdbs_error(shop):
    plain = shop.connection.cursor()
    dbmine.register(plain)
    for call, phrase in (("min_support := 5", "min_count = 5"), ("top_k := 1, per := 'price'", "KEEP")):
        with pytest.raises(duckdb.Error, match=phrase):
            plain.sql(f"FROM mine_rules('baskets', {call})").fetchall()


PLAIN = [
    "SELECT mine rules FROM t", "select a, mine rules from t", "SELECT DISTINCT ON (a) mine itemsets FROM t",
    "SELECT a IS DISTINCT FROM b, t.mine rules FROM t", "FROM mine rules", "SHOW mining", "SELECT 'MINE RULES FROM x'",
    "SELECT $$ MINE RULES FROM ' $$", "SELECT 1 -- MINE RULES FROM it's", "CREATE TABLE mining (mine INT)",
    "SELECT trim(mine FROM rules), e'\\' mine' FROM t", "  SELECT /* mine /* rules */ ' */ 1 ;  ",
]  # fmt: skip
WORDS = """MINE RULES ITEMSETS CONTEXT FROM WHERE PER WITH BASKET ITEM ITEMS COLUMNS FLAGS KEEP BINS MISSING
HIERARCHY CHILD PARENT AS BETWEEN AND SELECT CREATE MINING INDEX ON ORDER BY EXCLUDE CASE END NULL baskets sales product
order_id heat top_k min_count ( ) ( ) [ ] , , * = <= . ; - 1 0.5 1e999 'a' '' "q" "" ? $x :: ' /* -- é"""
VALID = [
    "MINE CONTEXT RULES FROM baskets WHERE heat > 1 PER country CONTEXT ( heat BETWEEN 1 AND 9 )"
    " WITH ( min_count = 2 ) ORDER BY 1",
    "MINE RULES FROM sales BASKET ( order_id , country ) ITEM product KEEP ( max ( heat ) AS h ) WITH ( top_k = 1 )",
    "CREATE OR REPLACE MINING INDEX b ON sales COLUMNS ( * EXCLUDE ( price ) , heat BINS [ 1 , 9 ] )"
    " MISSING ( 'a' ) WHERE true",
    "SELECT 1 FROM ( MINE ITEMSETS FROM sales ITEMS [ product ] HIERARCHY sales CHILD product PARENT country"
    " WITH ( top_k = 1 ) )",
]


@pytest.mark.parametrize("sql", PLAIN)
def test_other_sql_is_untouched(db, sql):
    assert [statement.sql for statement in split_script(sql, None, db.connection)] == [sql]


@settings(max_examples=10 * settings().max_examples)
@given(
    st.lists(
        st.sampled_from(
            ["mine", "rules", "mining", "index", "FROM", "t", ",", "(", ")", "SELECT", "AS", "UNION", "'mine'", "+"]
        ),
        max_size=8,
    )
)
def test_whatever_duckdb_parses_passes_through(shared_db, words):
    sql = " ".join(["SELECT", *words])
    try:
        shared_db.connection.extract_statements(sql)
    except duckdb.ParserException:
        return
    assert [statement.sql for statement in split_script(sql, None, shared_db.connection)] == [sql]


@settings(max_examples=10 * settings().max_examples)
@given(
    st.sampled_from(VALID),
    st.lists(st.tuples(st.integers(0, 40), st.integers(0, 2), st.sampled_from(["", *WORDS.split()])), max_size=3),
)
@pytest.mark.filterwarnings("ignore::dbmine.Notice")
def test_a_mangled_statement_gives_a_result_or_a_clear_error(shop, valid, edits):
    words = valid.split()
    for place, removed, word in edits:
        words[place % len(words) : place % len(words) + removed] = [word]
    try:
        shop.sql(" ".join(words))
    except dbmine.Error as error:
        assert edits
        assert "Python exception" not in str(error)
        assert "INTERNAL" not in str(error)
    assert one(shop, "SELECT count(*) FROM sales") == 32


def test_a_byte_order_mark_a_padded_parameter_and_deep_nesting(shop):
    assert len(shop.sql("\ufeff" + MINE)) == len(shop.sql(MINE.replace("4", "$01"), [4])) == SIZE
    nested = MINE
    for _ in range(200):
        nested = f"MINE RULES FROM ({nested}) ITEMS antecedent WITH (min_count = 1)"
    fails(shop, nested, "at most 16 deep")


def test_a_users_macro_is_never_hidden_or_replaced_in_silence(db):
    with pytest.warns(dbmine.Notice, match="memory.main.index_items"):
        db.sql("CREATE MACRO index_items() AS TABLE SELECT 42")
    with pytest.warns(dbmine.Notice, match="hides your macro"):
        dbmine.register(db.connection.cursor())
    with pytest.raises(dbmine.Error, match="Rename it"):
        dbmine.register(db.connection, persistent=True)
    assert one(db, "FROM memory.main.index_items()") == 42
