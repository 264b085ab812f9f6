"""Results as CSV, Parquet, JSON, PMML or a report."""

from collections.abc import Callable
from pathlib import Path

import duckdb

from dbmine.engine.plans.wording import Wording
from dbmine.errors import Error
from dbmine.export.outputs import replacing
from dbmine.export.report import DEFAULT_TITLE, report
from dbmine.runtime.session import Relation
from dbmine.runtime.sqltext import commas, literal, quote

_FORMULA = r"^\s*[=+\-@]|^[\t\r]"


def _with_rule_text(result: Relation) -> Relation:
    """In a spreadsheet, the negation would stand far to the right of the items that it turns round."""
    types = dict(zip(result.columns, result.types, strict=True))
    needed = {"antecedent", "consequent", "antecedent_negated", "consequent_negated"}
    if "rule" in types or not needed <= types.keys() or types["antecedent"].id != "list":
        return result
    columns = [f"#{place} AS {quote(name)}" for place, name in enumerate(result.columns, 1)]
    columns.insert(result.columns.index("antecedent"), f"{Wording(result.columns).rule} AS rule")
    return result.project(commas(columns))


def write_csv(result: Relation, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. Lists start with [ and need none."""
    result, columns = _with_rule_text(result), []
    for place, (name, kind) in enumerate(zip(result.columns, result.types, strict=True), 1):
        value, heading = f"#{place}", "'" * name.lstrip().startswith(tuple("=+-@")) + name
        if kind.id in ("varchar", "enum", "blob", "union", "variant"):
            text = f"{value}::VARCHAR"
            risky = f"regexp_matches({text}, {literal(_FORMULA)}) AND TRY_CAST({text} AS DECIMAL(38, 9)) IS NULL"
            value = f"CASE WHEN {risky} THEN '''' || {text} ELSE {text} END"
        columns.append(f"{value} AS {quote(heading)}")
    result.project(commas(columns)).to_csv(str(path), header=True)


def _write_json(result: Relation, path: Path) -> None:
    """JSON has no infinity, so a float that is not finite is written as text, which DuckDB reads back."""
    columns = []
    for name, kind in zip(map(quote, result.columns), result.types, strict=True):
        text = f"replace({name}::VARCHAR, 'inf', 'Infinity')"
        spelt = f"CASE WHEN isfinite({name}) THEN to_json({name}) ELSE to_json({text}) END"
        columns.append(f"{spelt if kind.id in ('double', 'float') else name} AS {name}")
    copy = f"COPY (SELECT {commas(columns)} FROM dbmine_result) TO {literal(str(path))} (FORMAT json, ARRAY true)"
    result.query("dbmine_result", copy)


def _write_pmml(result: Relation, path: Path) -> None:
    from dbmine.export.pmml import write_pmml

    write_pmml(result, path)


WRITERS: dict[str, Callable[[Relation, Path], None]] = {
    ".csv": write_csv,
    ".parquet": lambda result, path: result.to_parquet(str(path)),
    ".json": _write_json,
    ".pmml": _write_pmml,
    ".xml": _write_pmml,
}
PAGE = ".html"


def check_output(path: Path | None, *inputs: Path | None) -> None:
    """Refuse before the work is done."""
    if path is None:
        return
    if path.suffix.lower() not in (*WRITERS, PAGE):
        raise Error(f"Cannot tell what to write to {path}. End its name with one of {commas([*WRITERS, PAGE])}.")
    if not path.resolve().parent.is_dir():
        raise Error(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if path.exists() and any(source and source.exists() and path.samefile(source) for source in inputs):
        raise Error(f"{path} is the input. Choose another name for the output.")


def check_columns(path: Path, columns: list[str], has_groups: bool) -> None:
    """Likewise, for a result that will have these columns."""
    if path.suffix.lower() == PAGE and not {"antecedent", "confidence"} <= set(columns):
        raise Error("A report draws rules, and not itemsets or differences. Write CSV, Parquet or JSON.")
    if WRITERS.get(path.suffix.lower()) is _write_pmml and has_groups:
        raise Error("A PMML model has one set of baskets and no groups. Mine one group, or write CSV, Parquet or JSON.")


def write(result: Relation, path: Path, title: str | None = None) -> None:
    """Only a page has a title."""
    try:
        if path.suffix.lower() == PAGE:
            report(result, path, title=title or DEFAULT_TITLE)
            return
        with replacing(path) as draft:
            WRITERS[path.suffix.lower()](result, draft)
    except duckdb.Error as error:
        raise Error(f"Cannot write {path}: {error}") from None
