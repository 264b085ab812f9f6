import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(monkeypatch, capfd):
    def run_example(name, *paths):
        monkeypatch.setattr(sys, "argv", [name, *map(str, paths)])
        runpy.run_path(str(EXAMPLES / name))
        return capfd.readouterr().out

    return run_example


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("sanitiser.py", ["0.0666", "dropped", "support"]),
        ("energy.py", ["Oil per capita=", "Country ", "dropped", "PNARM"]),
        ("pareto.py", ["The surest", "nappies"]),
        ("merchandiser.py", ["excess_revenue", "oat milk", "best sellers"]),
    ],
)
def test_on_generated_data(run, name, phrases):
    output = run(name)
    assert [phrase for phrase in phrases if phrase not in output] == []


@pytest.mark.parametrize(
    ("name", "files", "phrase"),
    [
        ("energy.py", ["energy_panel_1990_2015.csv", "crude_oil_price_1861_2020.csv"], "Nuclear"),
        ("pareto.py", ["groceries.csv"], "whole milk"),
        ("merchandiser.py", ["online_retail.parquet"], "REGENCY TEACUP"),
    ],
)
def test_on_public_data(run, data, name, files, phrase):
    assert phrase in run(name, *(data / file for file in files))


@pytest.mark.parametrize("name", ["sanitiser.py", "energy.py", "pareto.py", "merchandiser.py"])
def test_a_wrong_path_gets_one_line(run, name):
    with pytest.raises(SystemExit, match="There is no file absent"):
        run(name, "absent")
