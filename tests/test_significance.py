import math

import mpmath
import numpy as np
import pytest
from helpers import count, load, one, rows, rules
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import hypergeom

from dbmine.kernels import fisher
from dbmine.miners.search.pareto.directions import uniform_design


def p_value(k, a, b, n):
    result = np.empty(1)
    fisher.p_values(np.array([[k, a, b, n]]), result)
    return result[0]


@st.composite
def tables(draw):
    n = draw(st.sampled_from([5, 40, 1000, 10**5, 10**7, 10**9]))
    a, b = (max(1, int(n ** draw(st.floats(0, 1))) - 1) for _ in range(2))
    deviation = math.sqrt(a * b * (n - a) * (n - b) / n**3) + 0.3
    k = round(a * b / n + draw(st.floats(-6, 25)) * deviation)
    return min(max(k, a + b - n, 0), a, b), a, b, n


@given(tables())
def test_fisher_agrees_with_scipy(table):
    k, a, b, n = table
    assert p_value(*table) == pytest.approx(hypergeom.sf(k - 1, n, a, b), rel=2e-5, abs=1e-300)


@given(tables())
def test_probabilities_keep_their_digits_at_a_billion(table):
    k, a, b, n = table
    with mpmath.workdps(40):
        exact = mpmath.log(mpmath.binomial(b, k) * mpmath.binomial(n - b, a - k) / mpmath.binomial(n, a))
    assert fisher.log_probability(*table) == pytest.approx(float(exact), abs=1e-8)


def independent(seed, baskets=1000, items=25):
    random = np.random.default_rng(seed)
    held = random.random((baskets, items)) < random.uniform(0.01, 0.5, items)
    return [{chr(97 + item) for item in np.flatnonzero(row)} for row in held]


@pytest.mark.parametrize(
    "question", ["PARETO RULES FROM b PER trial", "NEGATIVE RULES FROM b PER trial WITH (min_count = 30)"]
)
def test_independent_items_give_no_rule_in_95_of_100_trials(db, question):
    load(db, [basket for seed in range(100) for basket in independent(seed)], trial=np.repeat(np.arange(100), 1000))
    assert one(db, f"SELECT count(DISTINCT trial) FROM (MINE {question})") <= 5


@pytest.mark.parametrize("method", ["exact", "evolve"])
def test_planted_rules_are_found(db, method):
    baskets = independent(1, 5000)
    for basket in baskets[:60]:
        basket |= {"P", "Q", "R"}
    load(db, baskets)
    assert {"P=>Q", "Q=>R"} <= rules(db, f"MINE PARETO RULES FROM b WITH (method = '{method}')").keys()


@pytest.mark.parametrize("significance", [0.05, None])
def test_a_seed_repeats_at_any_thread_count_and_row_order(db, monkeypatch, significance):
    monkeypatch.setattr(
        "dbmine.miners.search.pareto.evolution.ENTRIES_PER_STEP", 1
    )  # So that threads share even this little.
    baskets = [basket | ({"P", "Q"} if {"a", "b"} <= basket else set()) for basket in independent(2, 8000)]
    question = (
        "MINE PARETO RULES FROM b WITH (method = 'evolve', seed = ?, population = 8, generations = 3, significance = ?)"
    )
    answers = []
    for threads, order in ((1, baskets), (4, baskets[::-1])):
        db.sql(f"SET threads = {threads}")
        load(db, order)
        answers.append([rows(db, question, [seed, significance]) for seed in range(4)])
    assert answers[0] == answers[1]
    assert significance or len({repr(answer) for answer in answers[0]}) > 1


def test_auto_evolves_when_enumeration_is_too_large(db):
    load(db, [[f"i{item}" for item in range(80)]] * 60 + [["x"]] * 60)
    question = "MINE PARETO RULES FROM b WITH (generations = 5, significance = NULL)"
    assert one(db, f"SELECT DISTINCT exact FROM ({question})") is False
    assert count(db, "MINE PARETO RULES FROM b WITH (max_length = 2, significance = NULL)") == 80 * 79


def test_uniform_design():
    assert ["".join(map(str, row)) for row in uniform_design(5)] == ["2354", "3542", "4235", "5423", "1111"]
