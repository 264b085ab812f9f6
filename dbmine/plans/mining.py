"""The query behind mine_rules and its siblings: gather, call the UDF, decode items, derive measures."""

from dbmine.errors import Error
from dbmine.index.rows import Reading
from dbmine.plans import gathering
from dbmine.plans.arguments import Arguments, Plan
from dbmine.plans.columns import result_columns
from dbmine.plans.selection import Selection
from dbmine.sqltext import commas, literal, template, with_steps

UDF_NAMES = {"negative": "signed", "context": "signed"}

# One short, against rounding. Bad values pass through here, for the UDF to complain about.
_LEAST_COUNT = """(
    SELECT coalesce(greatest(
        TRY_CAST(options ->> 'min_count' AS DOUBLE), TRY_CAST(options ->> 'min_support' AS DOUBLE) * {baskets} - 1
    ), 0)
    FROM dbmine_options
)"""


def plan_mining(arguments: Arguments) -> Plan:
    miner, name, shape = arguments.values["miner"], arguments.name("source"), arguments.shape
    per, context = arguments.names("per"), tuple(arguments.context)
    if context and miner not in ("context", "stages"):
        raise Error("context belongs to mine_context_rules and mine_stages.")
    if shape is None:
        selection = Selection(arguments.filter, per, context)
        data = gathering.from_index(name, arguments.snapshot, uses_baskets=bool(selection))
    else:
        if arguments.snapshot:
            raise Error("snapshot applies to an index. A source is always mined as it is now.")
        selection = Selection(None, per, context)
        inputs = [part for limits in context for part in (limits.value.sql, limits.low, limits.high)]
        data = gathering.from_source(name, Reading.of_source(shape, per, inputs), arguments.filter)
    # A selection lowers the count that matters, and the guard must count the rare items in it.
    common = "true" if selection else f"count >= {_LEAST_COUNT.format(baskets=data.basket_count)}"
    steps = data.steps | selection.steps(data.baskets, name[-1])
    steps["dbmine_wanted"] = f"FROM {data.items} WHERE {common}"
    steps["dbmine_mined"] = template(
        "steps/mined",
        udf=f"dbmine_{UDF_NAMES.get(miner, miner)}",
        miner=literal(miner),
        state=data.state,
        items=data.items,
        holders=data.holders,
        selection=selection.argument,
        parts=selection.parts,
    )
    names, columns = result_columns(miner)
    query = f"SELECT {commas([*selection.per_columns(names), *columns])} FROM dbmine_mined"
    return Plan(with_steps(steps, query), None if shape else name)
