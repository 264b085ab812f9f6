"""The queries behind bought_together and backtest."""

from dbmine.engine.plans import gathering
from dbmine.engine.plans.calls import Plan, as_lists, job_rows, unnested
from dbmine.engine.plans.given import GIVEN_AS_KNOWN
from dbmine.engine.plans.selection import Selection
from dbmine.errors import Error
from dbmine.language.arguments import Arguments
from dbmine.miners.intervals import RANGE_PATTERN
from dbmine.miners.options import whole
from dbmine.runtime.listener import IndexUse
from dbmine.runtime.sqltext import literal, template, with_steps


def _over_all_items(job: str, arguments: Arguments, result: str, facts: dict[str, str], offers: str = "") -> Plan:
    name, selection = arguments.name("index"), Selection(arguments.filter)
    data = gathering.from_index(name, arguments.snapshot, bool(selection), arguments.may_skip)
    k = whole(1)("k", arguments.values["k"])
    facts = facts | {"state": data.state, "k": literal(k), "filter": literal(arguments.filter)}
    tables = {"items": gathering.ITEM_DETAILS, "holders": data.holders, **selection.tables}
    tables |= {"offers": offers} if offers else {}
    steps = data.steps | selection.steps(data.baskets, name[-1]) | {"dbmine_wanted": f"FROM {data.items}"}
    steps["dbmine_found"] = unnested(job_rows(job, facts, {table: as_lists(sql) for table, sql in tables.items()}))
    return Plan(with_steps(steps, result), IndexUse(name, arguments.snapshot, selection.text))


def plan_bought_together(arguments: Arguments) -> Plan:
    if (rank_by := arguments.text("rank_by").lower()) not in ("confidence", "evidence"):
        raise Error(f"rank_by must be 'confidence' or 'evidence', not {rank_by!r}.")
    facts = {"by_evidence": literal(rank_by == "evidence")}
    return _over_all_items("partners", arguments, template("steps/partners"), facts)


def plan_backtest(arguments: Arguments) -> Plan:
    if arguments.filter is None:
        raise Error("backtest needs a filter that chooses the baskets to test on, such as those after a date.")
    given = {name: literal(arguments.text(name)) for name in ("index", "rules", "rank_by")}
    given |= {name: literal(arguments.values[name]) for name in ("k", "per")}
    offers = template("steps/offers", **given, given_as_known=GIVEN_AS_KNOWN, pattern=literal(RANGE_PATTERN))
    return _over_all_items("backtest", arguments, "FROM dbmine_found", {}, offers)
