"""Every miner, under random combinations of options, against tests/oracle.py."""

import random
from fractions import Fraction

import pyarrow as pa
import pytest
from helpers import asking, itemsets, load, name, records, rows, rules, with_options
from hypothesis import assume, given
from hypothesis import strategies as st
from oracle import NEGATIONS, Oracle, dominates, weight

import dbmine
from dbmine.miners.search import pooling

MEASURES = ("support", "confidence", "lift", "coverage", "leverage", "conviction", "cpir")


@pytest.fixture(scope="module")
def db(shared_db):
    return shared_db


@st.composite
def planted_baskets(draw):
    """Enough baskets to pass the guard, from dense to so sparse that the kernels take their other paths."""
    patterns = draw(st.lists(st.sets(st.sampled_from("abcdefg"), min_size=1, max_size=5), min_size=1, max_size=5))
    size, presence = draw(st.sampled_from([30, 70, 200, 700])), draw(st.sampled_from([0.03, 0.1, 0.3, 0.6]))
    noise, rng = draw(st.sampled_from([0, 0.02, 0.2])), random.Random(draw(st.integers(0, 999)))
    return [
        {item for pattern in patterns if rng.random() < presence for item in pattern}
        ^ {item for item in "abcdefg" if rng.random() < noise}
        for _ in range(size)
    ]


BASKETS = st.lists(st.lists(st.sampled_from("abcdef"), max_size=6), min_size=1, max_size=14) | planted_baskets()
FRACTIONS = st.sampled_from([0.02, 0.1, 0.2, 0.25, 1 / 3, 0.5, 0.75])
PARENTS = st.sampled_from([{"a": "X", "b": "X", "c": "Y", "X": "Y"}, {"a": "b", "c": "bX", "d": "c"}, {"f": "e"}])


def draw_options(data, oracle, *names, always=()):
    some_items = st.lists(st.sampled_from(oracle.items), unique=True, max_size=4) if oracle.items else st.just([])
    strategies = {
        "min_support": FRACTIONS,
        "min_count": st.integers(1, 4),
        "min_confidence": FRACTIONS | st.just(1.0),
        "min_lift": st.sampled_from([0.5, 1.0, 1.5]),
        "min_interest": st.sampled_from([-0.01, 0.0, 0.01, 0.04]),
        "min_cpir": st.sampled_from([-0.5, 0.0, 0.5]),
        "max_length": st.integers(2, 5),
        "max_consequent": st.sampled_from([1, 2, None]),
        "antecedent": some_items,
        "consequent": some_items,
        "exclude": some_items.map(lambda items: items[:1]),
        "kind": st.sampled_from(["frequent", "closed", "maximal"]),
        "top_k": st.integers(1, 25),
        "rank_by": st.sampled_from(["support", "leverage", "lift", "confidence"]),
        "non_redundant": st.just(True),
        "significance": st.sampled_from([None, None, 0.05, 1.0]),
        "forms": st.lists(st.sampled_from(list(NEGATIONS)[1:]), min_size=1, unique=True),
        "max_joint_support": FRACTIONS,
        "adjustment": st.sampled_from(["rescale", "paper"]),
        "show_dropped": st.booleans(),
        "confidence_weight": st.sampled_from([0.0, 0.25, 1.0]),
    }
    chosen = [*always, *data.draw(st.lists(st.sampled_from(names), unique=True, max_size=4))]
    options = {option: data.draw(strategies[option], label=option) for option in chosen}
    return options if {"min_support", "top_k"} & options.keys() else {"min_count": 1} | options


COMMON = ("min_support", "min_count", "max_length", "exclude")
RULES = (
    *COMMON,
    "min_confidence",
    "min_lift",
    "min_interest",
    "min_cpir",
    "max_consequent",
    "antecedent",
    "consequent",
)


def ask(data, miner, source, options):
    return asking(miner, source, options, as_function=data.draw(st.booleans(), label="as a function"))


def assert_same_rules(found, expected, ordered=False):
    assert list(found) == list(expected) if ordered else found.keys() == expected.keys()
    for key, row in found.items():
        rule = expected[key]
        counts = row["count"], row["antecedent_count"], row["consequent_count"], row["baskets"]
        assert counts == (rule.k, rule.a, rule.b, rule.n)
        for measure in MEASURES:
            value = getattr(rule, measure)
            assert row[measure] == (None if value is None else float(value)), measure


@given(BASKETS, st.data())
def test_itemsets(db, baskets, data):
    load(db, baskets)
    oracle = Oracle(baskets)
    options = draw_options(data, oracle, *COMMON, "top_k", always=["kind"])
    for source in ("b", "t ITEMS items"):
        found = itemsets(db, ask(data, "ITEMSETS", source, options))
        assert found == oracle.itemsets(options)
        assert "top_k" not in options or list(found) == list(oracle.itemsets(options))


@given(BASKETS, st.data())
def test_rules(db, baskets, data):
    load(db, baskets)
    oracle = Oracle(baskets)
    options = draw_options(data, oracle, *RULES, "non_redundant", "significance")
    db.sql("CREATE OR REPLACE VIEW lines AS SELECT id, unnest(items || [NULL]) AS item FROM t")
    for source in ("b", "lines BASKET id ITEM item"):
        assert_same_rules(rules(db, ask(data, "RULES", source, options)), oracle.rules(options))


@pytest.mark.parametrize("always", [(), ("max_consequent",), ("non_redundant",)])
@given(BASKETS, st.data())
def test_top_k_rules(db, always, baskets, data):
    load(db, baskets)
    oracle = Oracle(baskets)
    options = draw_options(data, oracle, *RULES, "non_redundant", always=["top_k", "rank_by", "significance", *always])
    assert_same_rules(rules(db, ask(data, "RULES", "b", options)), oracle.rules(options), ordered=True)


@given(BASKETS, st.data())
def test_negative_rules(db, baskets, data):
    load(db, baskets)
    oracle = Oracle(baskets)
    more = "max_joint_support", "top_k", "rank_by", "non_redundant"
    options = draw_options(data, oracle, *RULES, *more, always=["forms", "significance"])
    found, expected = rules(db, ask(data, "NEGATIVE RULES", "b", options)), oracle.signed(options)
    assert_same_rules(found, expected, ordered="top_k" in options)
    for key, row in found.items():
        x, y = (len(oracle.holders(side)) for side in (expected[key].x, expected[key].y))
        assert (row["joint_count"], row["expected_count"]) == (expected[key].joint, x * y / oracle.n)


def load_with_context(db, baskets, data):
    """Return the CONTEXT clause, and each basket's values with the ranges."""
    rng, levels = random.Random(data.draw(st.integers(0, 99))), st.sampled_from([None, -5, 0, 5, 8, 10, 15, 25, 40, 80])
    pools = [data.draw(st.lists(levels, min_size=1, max_size=4)) for _ in range(2)]
    values = [[rng.choice(pool) for pool in pools] for _ in baskets]
    load(db, baskets, **{f"c{i}": pa.array([row[i] for row in values], pa.int32()) for i in range(2)})
    clause, ranges = data.draw(
        st.sampled_from(
            [
                ("c0 BETWEEN 10 AND 20", [(10, 20), (None, None)]),
                ("c0 >= 10, c1 <= 20", [(10, None), (None, 20)]),
                ("c0 BETWEEN 5 AND 8, c1 + 0 BETWEEN 0 AND 15", [(5, 8), (0, 15)]),
            ]
        )
    )
    return f"CONTEXT ({clause})", values, ranges


@given(BASKETS, st.data())
def test_context_rules(db, baskets, data):
    context, values, ranges = load_with_context(db, baskets, data)
    oracle = Oracle(baskets)
    more = "max_joint_support", "significance", "top_k", "non_redundant"
    options = draw_options(data, oracle, *RULES, *more, always=["min_support", "forms", "adjustment", "show_dropped"])
    weights = [weight(row, ranges, options["adjustment"]) for row in values]
    source = data.draw(st.sampled_from(["b", "t ITEMS items"]))
    statement = f"MINE CONTEXT RULES FROM {source} {context} {with_options(options)}"
    function = asking("CONTEXT RULES", source, options | {"context": context[9:-1]}, as_function=True)
    found = rules(db, data.draw(st.sampled_from([statement, function])))
    expected = oracle.signed(options, positive=True, weights=weights)
    assert_same_rules(found, expected)
    is_normal = [all(weight([v], [limits]) == 1 for v, limits in zip(row, ranges, strict=True)) for row in values]
    normal = Oracle([basket for basket, kept in zip(baskets, is_normal, strict=True) if kept])
    for key, row in found.items():
        rule = expected[key]
        usual = normal.rule(rule.x, rule.y, rule.form)
        assert row["adjusted_support"] == pytest.approx(float(oracle.adjusted(rule, weights)))
        assert row["context_effect"] == oracle.effect(rule, options, weights)
        assert row["normal_count"] == usual.k
        assert row["normal_confidence"] == (float(usual.confidence) if usual.a else None)
        assert row["normal_lift"] == (float(usual.lift) if usual.a and usual.b else None)


@given(BASKETS, st.data())
def test_context_rules_judged_on_normal_baskets(db, baskets, data):
    context, values, ranges = load_with_context(db, baskets, data)
    is_normal = [all(weight([v], [limits]) == 1 for v, limits in zip(row, ranges, strict=True)) for row in values]
    assume(any(is_normal))
    oracle, normal = Oracle(baskets), Oracle([basket for basket, kept in zip(baskets, is_normal, strict=True) if kept])
    options = draw_options(data, oracle, *RULES, "significance", always=["min_support", "forms"])
    found = rules(db, f"MINE CONTEXT RULES FROM b {context} {with_options(options | {'show_dropped': True})}")
    overall, usual = (each.signed(options, positive=True) for each in (oracle, normal))
    effects = dict.fromkeys(overall, "dropped") | {key: "unchanged" if key in overall else "added" for key in usual}
    assert {key: row["context_effect"] for key, row in found.items()} == effects
    for key, row in found.items():
        rule = overall.get(key) or usual[key]
        assert row["count"] == oracle.rule(rule.x, rule.y, rule.form).k
        assert row["adjusted_support"] == normal.rule(rule.x, rule.y, rule.form).k / normal.n
        assert (row["failed_test"] is not None) == (key not in usual)


@given(BASKETS, st.data())
def test_stages(db, baskets, data):
    context, values, ranges = load_with_context(db, baskets, data)
    oracle = Oracle(baskets)
    options = draw_options(data, oracle, *RULES, "significance", always=["min_support", "forms"])
    forms = ["X=>Y", *options["forms"]]
    alive = [rule for rule in oracle.signed_candidates(options, forms) if oracle.frequent(rule.k, options)]
    stages, applied = [alive], {}
    for added in (["min_confidence"], ["min_lift", "min_interest"], ["min_cpir"], ["significance"]):
        applied |= {option: options.get(option) for option in added}
        alive = [r for r in alive if oracle.passes(r, applied, len(forms)) and (len(applied) < 2 or r.leverage > 0)]
        stages.append(alive)
    stages.append(list(oracle.signed(options, True, [weight(row, ranges) for row in values]).values()))
    found = records(db, f"MINE STAGES FROM b {context} {with_options(options | {'adjustment': 'rescale'})}")
    for row, stage in zip(found, stages, strict=True):
        assert (row["rules"], row["positive"]) == (len(stage), sum(rule.form == "X=>Y" for rule in stage))
        mean = float(sum(rule.confidence for rule in stage) / Fraction(len(stage))) if stage else None
        assert row["mean_confidence"] == pytest.approx(mean)


def mine_front(db, data, oracle, options):
    try:
        return rules(db, ask(data, "PARETO RULES", "b", options))
    except dbmine.Error as error:
        assert "two usable items" in str(error)
        assert not oracle.pareto(options)
        return {}


@given(BASKETS, st.data())
def test_exact_front(db, baskets, data):
    load(db, baskets)
    oracle = Oracle(baskets)
    options = draw_options(data, oracle, *RULES, "non_redundant", "confidence_weight", always=["significance"])
    found, expected = mine_front(db, data, oracle, options), oracle.pareto(options)
    assert_same_rules(found, expected)
    points = {key: expected[key].objectives(options.get("confidence_weight", 0.5)) for key in found}
    numbers = {point: number for number, point in enumerate(sorted(set(points.values()), reverse=True), 1)}
    for key, row in found.items():
        assert (row["exact"], row["point"]) == (True, numbers[points[key]])
        assert (row["comprehensibility"], row["interestingness"]) == pytest.approx(tuple(map(float, points[key][2:])))


@given(BASKETS, st.data())
def test_evolved_rules_are_real_and_none_dominates_another(db, baskets, data):
    load(db, baskets)
    oracle = Oracle(baskets)
    options = draw_options(data, oracle, *RULES, "non_redundant", always=["significance"])
    found = mine_front(db, data, oracle, options | {"method": "evolve", "population": 20, "generations": 10})
    allowed = oracle.rules({"max_length": 5, "max_consequent": None} | options)
    assert_same_rules(found, {key: allowed[key] for key in found})
    points = {allowed[key].objectives() for key in found}
    assert found or not any(rule.length == 2 for rule in oracle.pareto(options).values())
    assert not any(dominates(point, other) for point in points for other in points)
    assert not any(row["exact"] for row in found.values())


MINERS = {"RULES": Oracle.rules, "NEGATIVE RULES": Oracle.signed, "PARETO RULES": Oracle.pareto}


@given(BASKETS, st.sampled_from(list(MINERS)), st.data())
def test_where_and_per_mine_each_group_as_the_whole_table(db, baskets, miner, data):
    stores = [(None, "north", "south", "north")[index % 4] for index in range(len(baskets))]
    load(db, baskets, store=pa.array(stores, pa.string()))
    ranking = ["top_k", "rank_by"] * (miner != "PARETO RULES")
    options = draw_options(data, Oracle([]), "min_support", "non_redundant", *ranking, always=["significance"])
    for source in ("b", "t BASKET id ITEMS items"):
        statement = f"MINE {miner} FROM {source} WHERE id % 5 != 2 PER store {with_options(options)}"
        function = asking(miner, source, options | {"filter": "id % 5 != 2", "per": "store"}, as_function=True)
        found = records(db, data.draw(st.sampled_from([statement, function])))
        for store in (None, "north", "south"):
            group = [basket for index, basket in enumerate(baskets) if stores[index] == store and index % 5 != 2]
            expected = MINERS[miner](Oracle(group), options) if group else {}
            assert_same_rules({name(row): row for row in found if row["store"] == store}, expected)


@given(BASKETS, st.sampled_from(["ITEMSETS", "RULES"]), st.data())
def test_pooled_groups_give_what_each_would_alone(db, baskets, miner, data):
    load(db, baskets, store=[index**2 % 7 for index in range(len(baskets))])
    own = ["kind"] if miner == "ITEMSETS" else ["min_confidence", "max_consequent", "consequent"]
    options = draw_options(data, Oracle(baskets), *COMMON, *own)
    question = asking(miner, "b", options | {"per": "store"}, as_function=True)
    question = data.draw(st.sampled_from([question, f"MINE {miner} FROM b PER store {with_options(options)}"]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pooling, "FEWEST_GROUPS", 100)
        expected = rows(db, question)
        patch.setattr(pooling, "FEWEST_GROUPS", 1)
        patch.setattr(pooling, "LARGE_GROUP", data.draw(st.sampled_from([0, 10, 200, 10**6])))
        patch.setattr(pooling, "POOL_BASKETS", 150)
        assert rows(db, question) == expected


@given(BASKETS, PARENTS, st.sampled_from(["ITEMSETS", *MINERS]), st.data())
def test_hierarchies(db, baskets, parents, miner, data):
    baskets = [set(basket) - {"g"} for basket in baskets]
    oracle = Oracle(baskets, parents)
    assume(sum(0 < len(oracle.holders(item)) < oracle.n for item in oracle.items) > 1)
    load(db, baskets)
    edges = [{"child": child, "parent": parent} for child, above in parents.items() for parent in above]
    db.register("edges", pa.Table.from_pylist(edges))
    shape = "t ITEMS items HIERARCHY edges CHILD child PARENT parent"
    db.sql(f"CREATE OR REPLACE TEMP MINING INDEX levels ON {shape}")
    source = data.draw(st.sampled_from(["levels", shape]))
    if miner == "ITEMSETS":
        options = draw_options(data, oracle, *COMMON, "top_k", always=["kind"])
        assert itemsets(db, ask(data, "ITEMSETS", source, options)) == oracle.itemsets(options)
        return
    ranking = ["top_k"] * (miner != "PARETO RULES")
    options = draw_options(
        data, oracle, "min_support", "max_consequent", *ranking, always=["significance", "max_length"]
    )
    assert_same_rules(rules(db, ask(data, miner, source, options)), MINERS[miner](oracle, options))


SIDES = st.lists(st.sampled_from("abcdefz"), max_size=3)


def register_rules(db, given_rules):
    lists = pa.list_(pa.string())
    fields = [("antecedent", lists), ("consequent", lists), ("antecedent_negated", pa.bool_())]
    schema = pa.schema([*fields, ("consequent_negated", pa.bool_()), ("confidence", pa.float64()), ("id", pa.int64())])
    numbered = [dict(zip(schema.names, (*rule, number), strict=True)) for number, rule in enumerate(given_rules)]
    db.register("given", pa.Table.from_pylist(numbered, schema))


@given(BASKETS, st.lists(st.tuples(SIDES, SIDES, st.booleans(), st.booleans(), st.just(0.5)), max_size=8))
def test_evaluate_rules_and_rule_baskets(db, baskets, given_rules):
    load(db, baskets)
    register_rules(db, given_rules)
    oracle, forms = Oracle(baskets), {negations: form for form, negations in NEGATIONS.items()}
    found = records(db, "FROM evaluate_rules('b', 'given')")
    for row, (x, y, not_x, not_y, _) in zip(found, given_rules, strict=True):
        rule = oracle.rule("".join(x), "".join(y), forms[not_x, not_y])
        assert (row["count"], row["antecedent_count"], row["consequent_count"]) == (rule.k, rule.a, rule.b)
        assert row["confidence"] == (float(rule.confidence) if rule.a else None)
        assert all(row[measure] == row[measure] for measure in MEASURES)
    matches = db.sql("""
        WITH positive AS (SELECT id AS rule, antecedent, consequent FROM given)
        SELECT rule, id FROM rule_baskets('b', 'positive') ORDER BY ALL
    """).fetchall()
    holders = (sorted(oracle.holders("".join(x + y))) for x, y, *_ in given_rules)
    assert matches == [(rule, basket) for rule, held in enumerate(holders) for basket in held]


@given(
    st.lists(st.tuples(SIDES, SIDES, st.just(False), st.booleans(), FRACTIONS), max_size=12),
    st.lists(SIDES, max_size=6),
    st.integers(1, 4),
)
def test_recommend(db, given_rules, carts, k):
    load(db, carts)
    register_rules(db, given_rules)
    ranked = sorted((r for r in given_rules if not r[3]), key=lambda r: (-r[4], len(r[0] + r[1]), r[0], r[1]))
    expected = []
    for basket, cart in enumerate(carts):
        picks = {}
        for x, y, _, _, confidence in ranked:
            for item in sorted(set(y) - set(cart)) if set(x) <= set(cart) else ():
                picks.setdefault(item, (x, confidence))
        expected += [(basket, rank, item, *picks[item]) for rank, item in enumerate(list(picks)[:k], 1)]
    found = db.sql(f"""
        WITH carts AS (SELECT id AS basket, items FROM t)
        SELECT basket, rank, item, antecedent, confidence FROM recommend('given', 'carts', k := {k})
    """)
    assert found.fetchall() == expected
