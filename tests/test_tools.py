"""dbmine inside dbt and notebooks, each really run."""

import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from textwrap import dedent

import pytest
from helpers import count, rows

import dbmine

pytestmark = pytest.mark.extras
SETUP = """
import duckdb, dbmine
con = duckdb.connect()
con.execute("CREATE TABLE sales AS SELECT n // 2 AS basket, n % 2 AS item FROM range(10) t(n)")
dbmine.register(con, persistent=True)
dbmine.connect(con).sql("CREATE MINING INDEX baskets ON sales BASKET basket ITEM item")
"""
HIDE_SPARK = "import sys; sys.modules['pyspark'] = None"  # JupySQL fails on a PySpark that lacks gRPC.
QUERY = "SELECT sum(count) * 1111 AS total FROM mine_rules('baskets', min_count := 1)"


def run(*command, folder):
    done = subprocess.run([sys.executable, *command], cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_dbt_builds_rule_tables(tmp_path):
    pytest.importorskip("dbt.adapters.duckdb")
    project = shutil.copytree(Path(__file__).parents[1] / "examples" / "dbt", tmp_path / "project")
    for _ in range(2):
        run("-c", "from dbt.cli.main import cli; cli()", "build", folder=project)
    with dbmine.connect(project / "shop.duckdb") as db:
        expected = rows(db, "MINE RULES FROM baskets WITH (min_count = 3, min_confidence = 0.5)")
        assert rows(db, "FROM rules") == expected != []
        assert all(count(db, f"FROM {model}") for model in ("store_rules", "suggestions", "indexed_itemsets"))


def test_jupysql(tmp_path, monkeypatch):
    if not any(metadata.distributions(name="jupysql")):  # Importing it here would start it.
        pytest.skip("needs JupySQL")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PLOOMBER_STATS_ENABLED", "false")
    (tmp_path / "cells.ipy").write_text(
        f"{HIDE_SPARK}{SETUP}\n%load_ext sql\n%sql con\nresult = %sql {QUERY}\nprint(result)"
    )
    assert "11110" in run("-m", "IPython", "cells.ipy", folder=tmp_path)


def test_marimo(tmp_path):
    pytest.importorskip("marimo")
    setup = "\n    ".join(SETUP.strip().splitlines())
    notebook = dedent("""
        import marimo
        app = marimo.App()
        @app.cell
        def _():
            import marimo as mo
            {setup}
            return con, mo
        @app.cell
        def _(con, mo):
            print(mo.sql({query!r}, engine=con))
        app.run()
    """)
    (tmp_path / "notebook.py").write_text(notebook.format(setup=setup, query=QUERY))
    assert "11110" in run("notebook.py", folder=tmp_path)
