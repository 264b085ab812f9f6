"""The commands, their outputs and their exit codes. tests/test_cli_files.py covers what they read."""

import csv
import importlib.metadata
import io
import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from helpers import rows

import dbmine
from dbmine import cli
from dbmine.cli import mining
from dbmine.export import writers
from dbmine.miners import MINERS

FORMULA, TAG = "=1+1", '<b>&"x'
SALES = [(order, item, "@shop") for order in range(40) for item in ([FORMULA, TAG], ["tea", "é"], ["tea"])[order % 3]]
RULES = "MINE RULES FROM '{}' BASKET order_id ITEM product WITH (min_count = 1)"


@pytest.fixture
def sales(tmp_path):
    with open(path := tmp_path / "sales.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("order_id", "product", "store"), *SALES])
    return path


@pytest.fixture
def run(monkeypatch, capfd):
    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["dbmine", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        code, (out, err) = stopped.value.code, capfd.readouterr()
        return (1, out, code) if isinstance(code, str) else (code, out, err)

    return run_command


def test_help_loads_nothing_heavy():
    script = (
        "from dbmine.cli import app; import sys; app(['mine', '--help'], standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "--min-support" in loaded
    assert not {"numba", "pandas", "duckdb"} & set(loaded)


def test_every_option_has_a_flag(run):
    _, out, _ = run("mine", "--help")
    names = {name for miner in MINERS.values() for name in miner.defaults}
    assert {name for name in names if f"--{name.replace('_', '-')} " not in out} == {"snapshot"}


def test_demo(run):
    code, out, _ = run("demo")
    assert code == 0
    assert all(phrase in out for phrase in ("CREATE MINING INDEX", "passata", "price", "apart from", "excess_revenue"))
    before, after = out.split("GIVEN month", 1)
    assert "de-icer" in before.split("Mince pies and")[0]
    assert "de-icer" not in after
    assert "marzipan" not in out


def test_with_no_options_it_gives_findings(run, sales):
    code, out, err = run("mine", sales)
    assert (code, out.split(",")[:2], "findings" in err) == (0, ["rule", "direction"], True)
    assert len(out.splitlines()) > 1


@pytest.mark.parametrize("miner", sorted(MINERS.keys() - {"differences"}))
def test_every_miner(run, sales, miner):
    code, out, _ = run("mine", sales, "--miner", miner, "--min-count", 5, "--per", "store")
    assert (code, out.splitlines()[1].split(",")[0]) == (0, "'@shop")


def test_differences_with_customers_and_given(run, tmp_path):
    with open(path := tmp_path / "sales.csv", "w", newline="") as file:
        baskets = [(n, n % 2, [["ab", "c"], ["ac", "b"]][n % 2][n // 2 % 2]) for n in range(400)]
        lines = [(n, item, year, n // 3, n % 3) for n, year, items in baskets for item in items]
        csv.writer(file).writerows([("order_id", "product", "year", "who", "till"), *lines])
    code, out, _ = run("mine", path, "--miner", "differences", "--per", "year", "--customer", "who", "--given", "till")
    assert code == 0
    assert "stronger here" in out


@pytest.mark.parametrize("given", ["till", "till,TILL", "till,who"])
def test_given_in_a_streamed_file(run, tmp_path, monkeypatch, given):
    # Only the till explains why c goes with d.
    baskets = [(n, n % 2, ["ab", "x"][n // 2 % 2] + ["cd", "yz"][n % 2]) for n in range(400)]
    lines = [(n, item, till or "", n // 100) for n, till, items in baskets for item in items]
    with open(path := tmp_path / "sales.csv", "w", newline="") as file:
        csv.writer(file).writerows([("order_id", "product", "till", "who"), *lines])
    whole = run("mine", path, "--given", given)
    monkeypatch.setattr(mining, "HEAD_ROWS", 100)
    assert run("mine", path, "--given", given) == whole != run("mine", path)
    assert whole[0] == 0


def test_csv_cells_are_never_formulas(run, sales):
    _, out, _ = run("sql", "-c", f"SELECT *, consequent[1] AS \"=top\", '-5' AS code FROM ({RULES.format(sales)})")
    cells = {cell for row in csv.reader(io.StringIO(out)) for cell in row}
    assert {"'=1+1", "'=top", "-5"} <= cells
    assert not any(cell.startswith("=") for cell in cells)


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".json"])
def test_written_rules_read_back(run, db, sales, suffix):
    path = sales.with_name("rules" + suffix)
    assert run("mine", sales, "--min-count", 1, "-o", path)[:2] == (0, "")
    columns = "SELECT antecedent::VARCHAR[], consequent::VARCHAR[], count, lift, conviction::DOUBLE FROM"
    assert rows(db, f"{columns} '{path}'") == rows(db, f"{columns} ({RULES.format(sales)})")
    if suffix == ".json":
        assert json.loads(path.read_text(encoding="utf-8"), parse_constant=pytest.fail)


@pytest.mark.parametrize("miner", ["negative", "context"])
def test_a_negative_rule_in_csv_cannot_be_read_as_its_opposite(run, sales, miner):
    _, out, _ = run("mine", sales, "-m", miner, "--min-count", 5, "--antecedent", "tea", "--consequent", TAG)
    assert out.startswith("rule,antecedent,consequent,")
    assert [row["rule"] for row in csv.DictReader(io.StringIO(out))] == [f"tea => not {TAG}"]


def test_pmml(run, sales):
    run("mine", sales, "--min-count", 1, "-o", path := sales.with_name("rules.pmml"))
    model = ElementTree.parse(path).find("{*}AssociationModel")
    assert {item.get("value") for item in model.findall("{*}Item")} == {FORMULA, TAG, "tea", "é"}
    assert (model.get("numberOfTransactions"), len(model.findall("{*}AssociationRule"))) == ("40", 4)
    assert "negative" in run("mine", sales, "-m", "negative", "-o", path)[2]


@pytest.mark.extras
@pytest.mark.skipif(
    not os.environ.get("DBMINE_RSCRIPT"), reason="set DBMINE_RSCRIPT to an Rscript that has arules and XML"
)
def test_arules_reads_the_same_rules_from_pmml(run, db, data, tmp_path):
    run("mine", data / "groceries.csv", "--min-support", 0.006, "--min-confidence", 0.25, "-o", tmp_path / "r.pmml")
    script = """suppressMessages(library(arules)); rules <- read.PMML("r.pmml")
        sides <- lapply(list(x = lhs(rules), y = rhs(rules)), function(side) sapply(LIST(side), paste, collapse = "|"))
        write.csv(data.frame(sides, quality(rules)), "r.csv")"""
    subprocess.run([os.environ["DBMINE_RSCRIPT"], "-e", script], cwd=tmp_path, check=True)
    measures = "round(support, 9), round(confidence, 9), round(lift, 9)"
    theirs = rows(db, f"SELECT list_sort(string_split(x, '|')), [y], {measures} FROM '{tmp_path}/r.csv'")
    source = f"read_baskets('{data}/groceries.csv') ITEMS items"
    mined = f"MINE RULES FROM {source} WITH (min_support = 0.006, min_confidence = 0.25)"
    assert theirs == rows(db, f"SELECT antecedent, consequent, {measures} FROM ({mined})")
    assert len(theirs) == 463


def test_a_failed_write_leaves_the_old_file(db, tmp_path):
    (path := tmp_path / "out.csv").write_text("precious")
    failing = db.sql("SELECT CASE WHEN n < 300000 THEN n ELSE error('halfway') END FROM range(400000) t(n)")
    with pytest.raises(dbmine.Error, match="halfway"):
        writers.write(failing, path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "precious")]


@pytest.mark.parametrize(
    ("arguments", "code", "phrase"),
    [
        (["mine", "absent.csv"], 2, "does not exist"),
        (["mine", "{}", "--min-suport", "1"], 2, "--min-support"),
        (["mine", "{}", "--min-support", "5"], 1, "--min-count 5"),
        (["mine", "{}", "--kind", "closed"], 1, "itemsets"),
        (["mine", "{}", "--consequent", "tee"], 1, "Did you mean 'tea'"),
        (["mine", "{}", "-o", "{}"], 1, "is the input"),
        (["mine", "{}", "-o", "rules.xyz"], 1, ".parquet"),
        (["mine", "{}", "-o", "absent/rules.csv"], 1, "does not exist"),
        (["sql", "-c", "SELECT 1;\nMINE RULS"], 1, "line 2, column 6"),
        (["sql", "-c", "SELECT error('late') FROM range(3)"], 1, "late"),
        (["report", "{}"], 1, "antecedent"),
    ],
)
def test_user_errors(run, sales, arguments, code, phrase):
    found, _, message = run(*(argument.format(sales) for argument in arguments))
    assert (found, phrase in message) == (code, True)


def test_a_script_changes_the_database(run, sales, tmp_path):
    (script := tmp_path / "night.sql").write_text(
        f"CREATE TABLE s AS FROM '{sales}';\nCREATE MINING INDEX b ON s BASKET order_id ITEM product; -- done; really"
    )
    assert run("sql", tmp_path / "d.duckdb", script)[:2] == (0, "")
    question = "SELECT count(*) AS n FROM (MINE RULES FROM b WITH (min_count = 1))"
    assert run("sql", tmp_path / "d.duckdb", "--read-only", "-c", question)[:2] == (0, "n\n4\n")


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.extras
@pytest.mark.parametrize("has_home", [True, False])
def test_the_shell_completes_continues_and_remembers(sales, tmp_path, has_home):
    pexpect = pytest.importorskip("pexpect")
    environment = os.environ | {
        "HOME": str(tmp_path) if has_home else os.devnull,
        "TERM": "xterm",
        "PROMPT_TOOLKIT_NO_CPR": "1",
    }
    shell = pexpect.spawn(sys.executable, ["-m", "dbmine", "sql"], env=environment, timeout=120, dimensions=(40, 160))
    for typed, seen in (
        ("", "dbmine>"),
        ("MINE RULS;\r", "Did you mean"),
        (f"MINE RULES FROM '{sales}'\r", r"\.\.\.>"),
        ("BASKET order_id ITEM product WITH (min_cou\t", "nt"),
        (" = 1);\r", "confidence"),
        ("", "dbmine>"),
        ("\x04", pexpect.EOF),
    ):
        shell.send(typed)
        shell.expect(seen)
    shell.close()
    assert shell.exitstatus == 0
    assert not has_home or "(min_count = 1)" in (tmp_path / ".dbmine_history").read_text()


def test_version_and_compile(run):
    assert run("--version")[:2] == (0, f"dbmine {importlib.metadata.version('dbmine')}\n")
    script = """
import importlib, pkgutil
from numba.core.registry import CPUDispatcher
from dbmine import cli, kernels
cli.app(["compile"], standalone_mode=False)
modules = [importlib.import_module(found.name) for found in pkgutil.iter_modules(kernels.__path__, "dbmine.kernels.")]
functions = {value for module in modules for value in vars(module).values() if type(value) is CPUDispatcher}
print(*sorted(each.__name__ for each in functions if each.targetoptions.get("nogil") and not each.signatures))
"""
    uncompiled = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1]
    assert uncompiled == "list_itemsets weigh_tables"  # Only Spark uses these.
