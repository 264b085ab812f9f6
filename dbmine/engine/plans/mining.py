"""The query behind a question: gather, call the UDF, decode items, derive measures."""

from functools import cache
from string import Template

from dbmine.engine.plans import gathering
from dbmine.engine.plans.calls import Plan, as_lists, facts_row, job_rows, unnested
from dbmine.engine.plans.gathering import Gathering
from dbmine.engine.plans.selection import Selection, customers
from dbmine.engine.plans.wording import Wording
from dbmine.errors import Error
from dbmine.language.expressions import column_names
from dbmine.language.syntax import Question
from dbmine.miners.declaration import ITEMS, Miner
from dbmine.miners.options import AUTO, CONSTRAINTS
from dbmine.runtime.listener import IS_LOADED, IndexUse
from dbmine.runtime.sqltext import commas, literal, quote, template, with_steps
from dbmine.sources.rows import SourceRows

COUNTS = ("antecedent_count", "consequent_count", "baskets")


def options_json(values: dict[str, str]) -> str:
    """Options, given as SQL, as one JSON value."""

    def value(name: str, sql: str) -> str:
        # list() over no rows is a typed NULL, which must allow no item rather than lift the constraint.
        emptied = f"""coalesce(to_json({sql}), CASE WHEN typeof({sql}) != '"NULL"' THEN '[]'::JSON END)"""
        # As text, since JSON inside JSON would round long decimals.
        return f"{emptied}::VARCHAR" if name in CONSTRAINTS else sql

    return f"to_json({{{commas(f'{literal(name)}: {value(name, sql)}' for name, sql in values.items())}}})"


def measures(may_be_zero: bool) -> str:
    """Mined rules occur, so only given ones need their divisors guarded."""
    return template("steps/measures", **{name: f"nullif({name}, 0)" if may_be_zero else name for name in COUNTS})


@cache
def _select(miner: Miner) -> str:
    parts = {"measures": measures(False), "negation": template("steps/negation")}
    outline = column_names("SELECT " + Template(miner.select).substitute(parts, rule_text="''"))
    return Template(miner.select).substitute(parts, rule_text=Wording(outline).rule)


@cache
def result_names(miner: Miner) -> list[str]:
    return column_names(f"SELECT {_select(miner)}")


def result_query(question: Question, rows: str, decoded: bool = False) -> str:
    """The result, from `rows` of the miner's fields. Counts cross as 32 bits, and are widened before any product."""
    miner, fields = question.miner, ["part::INTEGER AS part"]
    for name, kind in miner.fields.items():
        if kind == "INTEGER":
            fields.append(f"{quote(name)}::BIGINT AS {quote(name)}")
        elif kind == ITEMS and not decoded:
            fields.append(template("steps/decoded", name=quote(name)))
    rows = f"(SELECT * REPLACE ({commas(fields)}) FROM {rows})"
    if miner.joins_bins:
        sides = (template("steps/with_ranges", side=side) for side in ("antecedent", "consequent"))
        rows = f"(SELECT * REPLACE ({commas(sides)}) FROM {rows})"
    if miner.derived:
        rows = f"(SELECT *, {miner.derived} FROM {rows})"
    per = Selection(per=question.per).per_columns(result_names(miner)) if question.per else []
    return f"SELECT {commas([*per, _select(miner)])} FROM {rows}"


def _may_weigh(question: Question, knows_options: bool) -> bool:
    """Whether the guard may be on. It needs every item, for the baskets' sizes, and their customers."""
    default = question.miner.defaults.get("significance")
    if question.miner.always_weighs or question.given or (default and not knows_options):
        return True
    if "significance" in question.options:
        return question.options["significance"].upper() != "NULL"
    return default is not None and (default != AUTO or "top_k" in question.options)


def _gather(question: Question, may_weigh: bool, may_skip: frozenset[str]) -> tuple[Gathering, Selection]:
    if question.shape is None:
        assert question.source.name
        selection = Selection(question.filter, question.per, question.context, question.given)
        return gathering.from_index(
            question.source.name, question.snapshot, bool(selection) or may_weigh, may_skip
        ), selection
    if question.snapshot:
        raise Error("snapshot applies to an index. A source is always mined as it is now.")
    source_rows, asked = SourceRows.of_source(question, Selection(context=question.context).context_sql)
    data = gathering.from_source(question.source, source_rows, question.filter, question.miner.joins_bins)
    return data, Selection(None, asked.per, asked.context, asked.given)


def plan_question(question: Question, may_skip: frozenset[str], ahead: bool = False) -> Plan:
    """The whole query, given a step dbmine_options.

    One that runs `ahead` only gathers, and leaves out what the cache may have of an index: see engine.prefetch.
    """
    miner, may_weigh = question.miner, _may_weigh(question, knows_options=ahead)
    data, selection = _gather(question, may_weigh, may_skip)
    steps = data.steps | selection.steps(data.baskets, question.source.table)
    weighs = str(may_weigh)
    if may_weigh and not (miner.always_weighs or question.given):
        default = miner.defaults["significance"] if ahead and "significance" not in question.options else None
        weighs = template("steps/is_guarded", default=literal(default))
    is_loaded = IS_LOADED in may_skip and not ahead
    # A selection lowers the count that matters, ranges add rare items up, and a lent index has every item.
    least = "0" if selection or miner.joins_bins or is_loaded else template("steps/least_count", weighs=weighs)
    facts = {"miner": literal(miner.name), "options": "options", "state": data.state, **selection.facts}
    facts |= {"filter": literal(question.filter), "least": least}
    tables = selection.tables
    if may_weigh and (not question.shape or question.shape.customer):
        tables["customers"] = customers(data.baskets, weighs)
    if ahead and not question.shape:
        names = "NULL"
    else:
        steps["dbmine_wanted"] = gathering.wanted_items(data.items, least)
        tables |= {} if is_loaded else {"items": gathering.ITEM_DETAILS, "holders": data.holders}
        names = f"({gathering.ITEM_NAMES})"
        if not ahead or question.may_constrain:
            facts["labels"] = template("steps/constraint_labels", labels=gathering.ITEM_LABELS, items=data.items)
    rows = job_rows(
        "hand_over" if ahead else miner.function,
        facts,
        {name: as_lists(query) for name, query in tables.items()},
        f"(SELECT {names} AS dbmine_names, {selection.parts} AS dbmine_parts), dbmine_options",
    )
    if ahead and not tables:  # With no table to hand over, the UDF would only add its own cost.
        query = facts_row(facts, "dbmine_options")
    elif ahead:
        query = f"SELECT dbmine_names, dbmine_parts, dbmine_found FROM ({rows})"
    else:
        query = result_query(question, f"({unnested(rows, 'dbmine_names', 'dbmine_parts')})")
    index = None if question.shape else question.source.name
    return Plan(with_steps(steps, query), IndexUse(index, question.snapshot, selection.text) if index else None)
