"""The page, in headless Chromium."""

import os
import shutil
import sys

import pytest
from helpers import WU, load

import dbmine
from dbmine.export.report import data as page_data

pytest.importorskip("plotly")
pytestmark = [pytest.mark.extras, pytest.mark.xdist_group("browser")]

HOSTILE = [
    "</script><script>document.title='hacked'</script>",
    "<img src=x onerror=\"document.title='hacked'\">",
    "<a href='x'>$style</a>",
]


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("needs Chromium and its driver")
    options = webdriver.ChromeOptions()
    quiet = "--disable-background-networking --disable-component-update --disable-sync --no-first-run --disable-quic"
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in ["--headless", "--disable-gpu", "--window-size=1400,1500", *quiet.split(), *["--no-sandbox"] * as_root]:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.fixture
def page(browser, tmp_path):
    def texts(selector):
        return browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".filter(e => e.checkVisibility()).map(e => e.textContent)",
            selector,
        )

    def open_report(rules, **options):
        dbmine.report(rules, tmp_path / "report.html", **options)
        browser.get((tmp_path / "report.html").as_uri())
        return texts

    yield open_report
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0


def test_search_and_sort(db, page, browser):
    from selenium.webdriver.support.wait import WebDriverWait

    load(db, WU)
    texts = page(db.sql("MINE RULES FROM b WITH (min_count = 1)").df())
    assert (texts("#summary"), len(texts("#scatter .point"))) == (["104 rules"], 104)
    assert texts("h2") == ["Rules", "Support, confidence and lift", "Which items lead to which"]
    browser.find_element("xpath", "//th/button[.='count']").click()
    assert texts("#rules td")[:3] == ["B", "D", "6"]
    browser.find_element("id", "search").send_keys("e f")
    WebDriverWait(browser, 30).until(lambda _: "match" in texts("#summary")[0])
    assert (texts("#summary"), len(texts("#rules tbody tr"))) == (["104 rules; 5 match the choice"], 5)


def test_names_stay_text(db, page, browser):
    load(db, [HOSTILE] * 3 + [[]], c=[HOSTILE[0]] * 4)
    texts = page(db.sql('SELECT c AS "<i>", * FROM (MINE RULES FROM b PER c WITH (min_count = 1))'), title="<u>")
    assert browser.title == "<u>"
    assert set(HOSTILE) <= set(texts("#rules td"))
    assert HOSTILE[2] in texts("#network button")
    assert texts("img, a[href], i, u") == []


def test_negated_sides_and_context(db, page):
    load(db, WU, c=[40, 40, 15, 15, 5] + [15] * 5)
    options = "min_support = 0.3, forms = ['~X=>Y', 'X=>~Y'], show_dropped = true"
    texts = page(db.sql(f"MINE CONTEXT RULES FROM b CONTEXT (c BETWEEN 10 AND 20) WITH ({options})"))
    assert "not E" in texts("#rules td")
    assert any(sentence.startswith("If not all of") for sentence in texts("#context-lists li"))
    assert "dropped" in texts("#context-note")[0]


def test_a_front_shows_its_trade_offs(db, page):
    load(db, WU)
    assert len(page(db.sql("MINE PARETO RULES FROM b WITH (significance = NULL)").pl())("#front .point")) == 2 * 15


def test_many_rules_and_none(db, page, monkeypatch):
    load(db, ["abcdefghijklmn", "abc", "z"])
    monkeypatch.setattr(page_data, "MOST_RULES", 100_000)
    texts = page(db.sql("MINE RULES FROM b WITH (min_count = 1)"))
    assert texts("#summary") == ["The strongest 100,000 of 114,674 rules, by leverage"]
    assert "Showing 3,000 of 100,000" in texts("#scatter-note")[0]
    assert page(db.sql("MINE RULES FROM b WITH (min_count = 9)"))("#table-note") == ["No rules to show."]


def test_a_notebook_gets_a_frame_and_a_missing_extra_is_named(shop, monkeypatch):
    rules = shop.sql("MINE RULES FROM baskets WITH (min_count = 3)")
    assert dbmine.report(rules)._repr_html_().count("<") == 2
    monkeypatch.setitem(sys.modules, "plotly.offline", None)
    with pytest.raises(dbmine.Error, match="`report` extra"):
        dbmine.report(rules)


def wait_for(browser, texts, phrase):
    from selenium.webdriver.support.wait import WebDriverWait

    WebDriverWait(browser, 30).until(lambda _: texts("#summary")[0].endswith(phrase))


def test_a_choice_survives_back_and_reload_and_downloads(db, page, browser, tmp_path):
    load(db, [["ice cream", "=cone"]] * 3 + [["juice", "sour cream", "=cone"]] * 3 + [["x"]])
    texts = page(db.sql("MINE RULES FROM b WITH (min_count = 1)"))
    browser.find_element("id", "search").send_keys("ice cream")
    wait_for(browser, texts, "2 match the choice")
    browser.find_element("id", "if").send_keys("=CONE\n")
    wait_for(browser, texts, "1 match the choice")
    browser.refresh()
    assert "Of 6 baskets with =cone, 3 also had ice cream, where 3 were expected." in texts("#rules td")
    browser.execute_cdp_cmd("Page.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    browser.find_element("id", "download").click()
    browser.back()
    wait_for(browser, texts, "2 match the choice")
    from selenium.webdriver.support.wait import WebDriverWait

    WebDriverWait(browser, 30).until(lambda _: (tmp_path / "rules.csv").exists())
    _, row = (tmp_path / "rules.csv").read_text(encoding="utf-8-sig").splitlines()
    assert row.startswith('"\'=cone","ice cream",3,')
    browser.find_element("css selector", "#network button").click()
    assert any(chip.startswith("Either side has") for chip in texts("#chosen button"))


def test_groups_are_kept_apart_and_values_stay_as_they_are(db, page, browser):
    load(db, WU * 2, year=[2011] * 10 + [2012] * 10)
    question = "MINE PARETO RULES FROM b PER year WITH (significance = NULL)"
    texts = page(db.sql(f"SELECT *, 1234567.89 AS money FROM ({question})"))
    assert texts("#front h3") == texts("#network h3") == texts("#groups th")[2:] == ["year = 2011", "year = 2012"]
    assert {"2011", "1,234,567.89"} <= set(texts("#rules td"))
    assert "From b: 20 baskets" in texts("#origin")[0]
    assert question in texts("#origin")[0]
    heading = browser.find_element("xpath", "//th/button[.='count']")
    heading.send_keys("\n")
    assert browser.switch_to.active_element == heading


def test_dropped_rules_that_were_not_asked_for_are_not_counted_as_none(db, page):
    load(db, WU, c=[40, 40, 15, 15, 5] + [15] * 5)
    texts = page(db.sql("MINE CONTEXT RULES FROM b CONTEXT (c <= 20) WITH (min_support = 0.3, top_k = 9)"))
    assert "not recorded" in texts("#context-note")[0]
    assert "0 dropped" not in texts("#context-note")[0]
    assert "Only the top 9" in texts("#origin")[0]


def test_the_extremes_are_drawn_and_a_phone_cuts_nothing_off(db, page, browser):
    load(db, ["abcdefghijk"] * 50 + ["abc"] * 30 + [["y" * 80, "z"]])
    browser.execute_cdp_cmd(
        "Emulation.setDeviceMetricsOverride", {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": True}
    )
    try:
        page(db.sql("MINE RULES FROM b WITH (min_count = 1)"))
        assert browser.execute_script("return Math.max(...byId('scatter').data[0].marker.color) > 6")
        cells = "[...document.querySelectorAll('#rules td, .links')]"
        widest = f"return Math.max(...{cells}.map(cell => cell.getBoundingClientRect().right))"
        assert browser.execute_script(widest) <= 390
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
