"""Every SQL and Python block in the manual runs, each page on its own copy of the demo's shop."""

import re
from pathlib import Path

import pytest

import dbmine
from dbmine.cli.shop import load_shop
from dbmine.miners.options import OPTIONS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
NEEDS = {"reports.md": "plotly", "spark.md": "pyspark"}
pages = pytest.mark.parametrize(
    "page", [pytest.param(page, id=page.name, marks=[pytest.mark.extras] * (page.name in NEEDS)) for page in PAGES]
)


@pages
@pytest.mark.filterwarnings("error::dbmine.Notice")
def test_blocks_run(db, page, tmp_path, monkeypatch):
    pytest.importorskip(NEEDS.get(page.name, "dbmine"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    load_shop(db)
    db.sql("""
        CREATE MINING INDEX baskets ON sales BASKET order_id ITEM product CUSTOMER customer_id
        KEEP (store, month(day) AS month)
    """)
    names = {"db": db, "dbmine": dbmine}
    for language, block in re.findall(r"```(sql|python)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
        if language == "python":
            exec(block, names)
        else:
            result = db.sql(block)
            assert result.columns == ["Success"] or len(result) > 0, block
    if "spark" in names:
        assert names["frame"].count() == len(db.sql("FROM spark_rules")) > 0
        names["spark"].stop()


@pages
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_reference_names_every_option():
    reference = (ROOT / "docs" / "sql.md").read_text(encoding="utf-8")
    assert [name for name in OPTIONS if f"`{name}`" not in reference] == []
