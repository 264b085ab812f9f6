"""The queries behind the functions that take rules, items or files as given."""

from dbmine.engine.plans import gathering
from dbmine.engine.plans.calls import Plan, as_lists, job_rows, unnested, with_columns
from dbmine.engine.plans.gathering import Gathering
from dbmine.engine.plans.given import (
    GIVEN_AS_KNOWN,
    NEGATIONS,
    SIDES,
    GivenRules,
    check_columns,
    counted_columns,
    mentions,
)
from dbmine.engine.plans.mining import measures
from dbmine.engine.plans.selection import Selection
from dbmine.errors import Error
from dbmine.index.storage import Index
from dbmine.language.arguments import Arguments
from dbmine.language.syntax import Expression
from dbmine.miners.intervals import RANGE_PATTERN
from dbmine.runtime import types
from dbmine.runtime.listener import IndexUse
from dbmine.runtime.sqltext import commas, literal, quote, show_name, template, with_steps
from dbmine.sources.separators import check_separator

MAX_FILE_BYTES = 2_000_000_000  # They travel in one Arrow array.


def _looking_up(
    job: str, data: Gathering, sides: tuple[str, ...], facts: dict[str, str], tables: dict[str, str]
) -> dict[str, str]:
    """Steps that pass the items of dbmine_rules and those items' baskets to a job, and end in its rows."""
    facts = facts | {"state": data.state, "rules": "(SELECT count(*) FROM dbmine_rules)"}
    has_ranges = "(SELECT count(range) > 0 FROM dbmine_mentions)"
    wanted = f"id IN (SELECT id FROM dbmine_mentions) OR (column_name IS NOT NULL AND {has_ranges})"
    tables = tables | {"mentions": "FROM dbmine_mentions", "items": gathering.ITEM_DETAILS, "holders": data.holders}
    return {
        "dbmine_mentions": template(
            "steps/mentions",
            mentions=mentions(*sides),
            items=data.items,
            given_as_known=GIVEN_AS_KNOWN,
            pattern=literal(RANGE_PATTERN),
        ),
        "dbmine_wanted": f"FROM {data.items}" + f" WHERE {wanted}" * (job != "explain"),
        "dbmine_found": unnested(job_rows(job, facts, {name: as_lists(query) for name, query in tables.items()})),
    }


def _ask_for_columns(arguments: Arguments) -> Plan:
    """Plan again once the columns of the rules and of the index's baskets are known."""
    name = arguments.name("index")
    # The definition is bound first, so that a missing index is reported under its plainest name.
    baskets = f"(SELECT basket.* FROM (SELECT 1 FROM {Index(name)['index']}), {Index(name)['baskets']} AS basket)"
    return Plan(with_columns(arguments.values, arguments.table("rules"), baskets), IndexUse(name, arguments.snapshot))


def _apply_rules(
    job: str, arguments: Arguments, facts: dict[str, str], tables: dict[str, str]
) -> tuple[dict[str, str], Selection]:
    """Steps that end in the job's rows, with each rule taken in its own group of the chosen baskets."""
    name, baskets = arguments.name("index"), Index(arguments.name("index"))["baskets"]
    columns, (_, key, *kept) = arguments.columns
    rules, own, ours = GivenRules(arguments, columns, [key, *kept]), [], ["dbmine_rule"]
    known = f"(SELECT first(COLUMNS(*)) FROM (FROM {baskets} LIMIT 0)) AS known"  # A row of NULLs, for their types.
    for group in rules.groups:
        column = quote(group)
        applies = f"(SELECT {rules.names_group(group, f'known.{column}')} FROM {known})"
        if group.lower() == key.lower():  # A whole key is no group, though part of one may be.
            applies += f" AND (SELECT count(DISTINCT {column}) < count(*) FROM {baskets})"
        own.append(Expression(f"CASE WHEN {applies} THEN {column} END", alias=group))
        ours.append(f"CASE WHEN {applies} THEN TRY(cast_to_type(given.{column}, known.{column})) END AS {column}")
    selection = Selection(arguments.filter, (*arguments.per, *own))
    data = gathering.from_index(name, arguments.snapshot, bool(selection) or job != "counts", arguments.may_skip)
    steps = data.steps | selection.steps(baskets, name[-1])
    steps["dbmine_rules"] = f"SELECT row_number() OVER () - 1 AS dbmine_rule, * FROM ({rules.rows})"
    tables = tables | selection.tables
    if own:
        same = " AND ".join(
            f"groups.part.{quote(group.name)} IS NOT DISTINCT FROM rule.{quote(group.name)}" for group in own
        )
        tables["tasks"] = f"""SELECT groups.number AS part, dbmine_rule AS rule FROM dbmine_groups AS groups
            JOIN (SELECT {commas(ours)} FROM dbmine_rules AS given, {known}) AS rule ON {same}"""
    facts = facts | selection.facts | {"problem": rules.mixed_groups("the index does not KEEP")}
    return steps | _looking_up(job, data, SIDES, facts, tables), selection


def plan_index_items(arguments: Arguments) -> Plan:
    name = arguments.name("index")
    data = gathering.from_index(name, arguments.snapshot, uses_baskets=False, may_skip=arguments.may_skip)
    query = template(
        "steps/index_items", items=data.items, check=unnested(job_rows("check", {"state": data.state}, {}))
    )
    return Plan(with_steps(data.steps, query), IndexUse(name, arguments.snapshot))


def _with_baskets(arguments: Arguments, steps: dict[str, str], columns: str, uses: IndexUse) -> Plan:
    baskets = Index(arguments.name("index"))["baskets"]
    rules = "JOIN dbmine_rules AS rule ON dbmine_rule = found.rule" if columns else ""
    # One itemset matches no more rows than there are baskets, and those are best held in the join's hash table.
    streamed = template("steps/streamed") if columns else ""
    query = template("steps/matches", columns=columns, baskets=baskets, rules=rules, streamed=streamed)
    return Plan(with_steps(steps, query), uses)


def plan_matching_baskets(arguments: Arguments) -> Plan:
    name = arguments.name("index")
    data = gathering.from_index(name, arguments.snapshot, uses_baskets=True, may_skip=arguments.may_skip)
    steps = data.steps | {"dbmine_rules": "SELECT 0 AS dbmine_rule, * FROM dbmine_itemset"}
    steps |= _looking_up("matches", data, ("dbmine_items",), {}, {})
    return _with_baskets(arguments, steps, "", IndexUse(name, arguments.snapshot))


def plan_rule_baskets(arguments: Arguments) -> Plan:
    if not arguments.columns:
        return _ask_for_columns(arguments)
    if arguments.per:
        raise Error("In rule_baskets, per can only be [], which takes each rule out of its group.")
    negated = "(SELECT bool_or(dbmine_antecedent_negated OR dbmine_consequent_negated) FROM dbmine_rules)"
    steps, selection = _apply_rules("matches", arguments, {"negated": negated}, {})
    own = "rule.* EXCLUDE (dbmine_rule, dbmine_antecedent_negated, dbmine_consequent_negated)"
    columns = f"dbmine_rule + 1 AS rule_number, {own},"
    return _with_baskets(
        arguments, steps, columns, IndexUse(arguments.name("index"), arguments.snapshot, selection.text)
    )


def plan_evaluate_rules(arguments: Arguments) -> Plan:
    if not arguments.columns:
        return _ask_for_columns(arguments)
    steps, selection = _apply_rules("counts", arguments, {}, {})
    per = Selection(per=arguments.per).per_columns((*SIDES, *NEGATIONS, *counted_columns()))
    # The table's own counts and measures describe other data, so only its other columns are passed on.
    outdated = {*counted_columns(), *(group.name.lower() for group in arguments.per)}
    passed_on = [f"dbmine_given.{quote(name)}" for name in arguments.columns[0] if name.lower() not in outdated]
    query = template(
        "steps/evaluated",
        columns=commas([*per, *passed_on, measures(may_be_zero=True)]),
        parts=selection.parts,
        # With no per, a rule whose own group has no basket is still listed.
        join="JOIN" if per else "LEFT JOIN",
        order="part ASC, dbmine_rule ASC" if per else "dbmine_rule ASC",
    )
    return Plan(with_steps(steps, query), IndexUse(arguments.name("index"), arguments.snapshot, selection.text))


def plan_explain_rules(arguments: Arguments) -> Plan:
    if not arguments.columns:
        return _ask_for_columns(arguments)
    name, (columns, (_, _, *others)) = arguments.name("index"), arguments.columns
    kept = [column for column in others if column.lower() != "dbmine_customer"]
    if not kept:
        raise Error(
            f"The mining index {show_name(name)} keeps no column that could explain a rule. Create it again with"
            " CUSTOMER or KEEP (...). For basket size alone, see adjusted_lift in MINE FINDINGS."
        )
    baskets, is_customer = Index(name)["baskets"], "false"
    kinds, values = [], []
    for column in map(quote, kept):
        if len(kept) < len(others):
            is_customer = f"bool_and({column}::VARCHAR IS NOT DISTINCT FROM dbmine_customer::VARCHAR)"
        parts = {"column": column, "number": types.NUMBER, "date": types.DATE}
        kinds.append(template("steps/context_kind", **parts, is_customer=is_customer))
        values.append(template("steps/context_number", **parts))
    facts = {"contexts": literal(kept), "kinds": f"(SELECT [{commas(kinds)}] FROM {baskets})"}
    contexts = (
        f"SELECT dbmine_position AS position, {commas(f'{sql} AS c{n}' for n, sql in enumerate(values))} FROM {baskets}"
    )
    steps, selection = _apply_rules("explain", arguments, facts, {"contexts": contexts})
    outdated = {*counted_columns(), "context", "grouping", "explained"}
    passed_on = commas(f"given.{quote(column)}" for column in columns if column.lower() not in outdated)
    query = f"""SELECT {passed_on}, found.context, found.grouping, found.adjusted_lift, found.explained
        FROM dbmine_rules AS given JOIN dbmine_found AS found ON dbmine_rule = found.rule
        ORDER BY dbmine_rule ASC, found.explained DESC NULLS LAST, found.context ASC"""
    return Plan(with_steps(steps, query), IndexUse(name, arguments.snapshot, selection.text))


def plan_recommend(arguments: Arguments) -> Plan:
    if not arguments.columns:
        return Plan(with_columns(arguments.values, arguments.table("rules"), arguments.table("carts")))
    columns, cart_columns = arguments.columns
    rules = GivenRules(arguments, columns, [name for name in cart_columns if name.lower() not in ("basket", "items")])
    rank_by, names = arguments.text("rank_by"), [column.lower() for column in columns]
    if rank_by == "confidence" and "confidence" not in names and "score" in names:  # As from bought_together.
        rank_by = "score"
    check_columns(arguments, "rules", columns, rank_by)
    check_columns(arguments, "carts", cart_columns, "basket", "items")
    if arguments.per:
        raise Error("In recommend, per can only be [], which takes each rule out of its group.")
    # A group takes part as one more item, which its carts hold and its rules require.
    fields = ["0"] + [
        f"CASE WHEN {rules.names_group(name, quote(name))} THEN {quote(name)}::VARCHAR END" for name in rules.groups
    ]
    ancestors = ""
    if arguments.values["index"] is not None:
        known = f"index_items({literal(arguments.text('index'))}, {arguments.snapshot})"
        ancestors = f"""UNION ALL SELECT dbmine_cart, unnest(ancestors)
            FROM dbmine_held AS given JOIN {known} AS known ON known.item = {GIVEN_AS_KNOWN}"""
    facts = {name: f"(SELECT count(*) FROM dbmine_{name})" for name in ("rules", "carts", "names", "groups")}
    facts |= {"options": "options", "problem": rules.mixed_groups("the carts lack")}
    facts["ranges"] = "(SELECT list({'id': id, 'label': label}) FROM dbmine_ranges)"
    tables = {name: as_lists(f"FROM dbmine_{name}") for name in ("wants", "contents", "labels")}
    query = template(
        "steps/recommend",
        rules=rules.rows,
        carts=arguments.table("carts"),
        rank_by=quote(rank_by),
        outranked=", rank" * ("rank" in names),
        count=rules.optional("count", "NULL"),
        effect=rules.optional("context_effect", "''"),
        direction=rules.optional("direction", "''"),
        group=f"row({commas(fields)})",
        grouped=bool(rules.groups),
        mentions=mentions(*SIDES),
        ancestors=ancestors,
        pattern=literal(RANGE_PATTERN),
        given_as_known=GIVEN_AS_KNOWN,
        picks=unnested(job_rows("recommend", facts, tables, "dbmine_options")),
    )
    return Plan(query)


def plan_read_baskets(arguments: Arguments) -> Plan:
    separator, header = check_separator(arguments.values["separator"]), arguments.values["header"]
    if not isinstance(header, bool):
        raise Error(f"header must be true or false, not {header!r}.")
    paths = list(arguments.names("path")) or [arguments.text("path")]
    how = {"separator": separator, "encoding": arguments.text("encoding"), "header": header, "paths": paths}
    # DuckDB reads the bytes, so its rules on file access, globs and remote storage all apply.
    size = f"(SELECT sum(size) FROM read_blob({literal(paths)}))"
    files = f"SELECT filename, content FROM read_blob({literal(paths)}) WHERE {size} <= {MAX_FILE_BYTES}"
    facts = {name: literal(value) for name, value in how.items()} | {"too_large": f"{size} > {MAX_FILE_BYTES}"}
    return Plan(unnested(job_rows("split_baskets", facts, {"files": as_lists(files)})))
