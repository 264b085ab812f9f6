"""The query behind mine_rules and its siblings: gather, call the UDF, decode items, derive measures."""

from dbmine.errors import Error
from dbmine.index.rows import Reading
from dbmine.plans import gathering
from dbmine.plans.arguments import Arguments, Plan
from dbmine.plans.columns import RESULTS, result_names, result_query
from dbmine.plans.selection import Selection
from dbmine.sqltext import literal, template, with_steps
from dbmine.watch import TOKEN, IndexUse

# One short, against rounding. Bad values pass through here, for the UDF to complain about.
_LEAST_COUNT = """(
    SELECT coalesce(greatest(
        TRY_CAST(options ->> 'min_count' AS DOUBLE), TRY_CAST(options ->> 'min_support' AS DOUBLE) * baskets - 1
    ), 0) AS least
    FROM dbmine_options, {size}
)"""


def plan_mining(arguments: Arguments, constrained: bool = True, hand_over: bool = False) -> tuple[Plan, list[str]]:
    """The plan, and the select list for its PER columns. To `hand_over` is to stop at the UDF: see dbmine.prefetch."""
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
        reading = Reading.of_source(shape, name[-1], per, selection.context_sql)
        data = gathering.from_source(name, reading, arguments.filter)
    steps = data.steps | selection.steps(data.baskets, name[-1])
    # A selection lowers the count that matters, and the guard must count the rare items in it.
    common = "" if selection else f", {_LEAST_COUNT.format(size=data.size)} WHERE count >= least"
    steps["dbmine_wanted"] = f"SELECT id, item, column_name, ancestors FROM {data.items}{common}"
    steps["dbmine_mined"] = template(
        "steps/mined",
        udf="dbmine_hand_over" if hand_over else f"dbmine_{RESULTS[miner]}",
        token=TOKEN,
        miner=literal(miner),
        state=data.state,
        holders=data.holders,
        labels=template("steps/constraint_labels", items=data.items) if constrained else "NULL",
        selection=selection.argument,
        parts=selection.parts,
    )
    per_columns = selection.per_columns(result_names(miner))
    rows = "(SELECT dbmine_names, dbmine_parts, unnest(dbmine_found, max_depth := 2) FROM dbmine_mined)"
    query = "FROM dbmine_mined" if hand_over else result_query(miner, per_columns, rows)
    return Plan(
        with_steps(steps, query), None if shape else IndexUse(name, arguments.snapshot, selection.text)
    ), per_columns
