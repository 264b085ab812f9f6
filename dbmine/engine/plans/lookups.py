"""The queries behind the functions that take rules, items or files as given."""

from collections.abc import Callable

from dbmine.engine.plans import gathering
from dbmine.engine.plans.gathering import Gathering, Plan, job_rows, unnested
from dbmine.engine.plans.mining import measures, result_names
from dbmine.engine.plans.selection import Selection
from dbmine.errors import Error
from dbmine.language.arguments import Arguments
from dbmine.miners import MINERS
from dbmine.runtime.listener import IndexUse
from dbmine.runtime.sqltext import commas, literal, quote, template, with_steps
from dbmine.sources.textfiles import check_separator

_SIDES = ("antecedent", "consequent")
_NEGATIONS = ("antecedent_negated", "consequent_negated")


# A given item in the type of the known ones; NULL if the cast would round it, as 1.4 to 1.
_CAST = "TRY(cast_to_type(given.item, known.item))"
_GIVEN_AS_KNOWN = f"""CASE
    WHEN typeof(known.item) = 'VARCHAR' OR typeof(given.item) = typeof(known.item) THEN {_CAST}
    WHEN coalesce(TRY_CAST(given.item::VARCHAR AS DOUBLE) = TRY_CAST({_CAST}::VARCHAR AS DOUBLE), true) THEN {_CAST}
END"""


def _table(arguments: Arguments, argument: str, *columns: str) -> str:
    """A user's table, and a NULL column. Naming the columns needed makes DuckDB say which table lacks which."""
    alias = quote(arguments.name(argument)[-1])
    needed = commas(f"{alias}.{quote(column)}" for column in columns)
    return f"(SELECT *, NULL AS dbmine_none FROM {arguments.table(argument)} AS {alias} WHERE typeof(({needed})) > '')"


def _optional(column: str) -> str:
    """A column that a table may lack. The table must have a NULL column named dbmine_none."""
    return f"coalesce(*COLUMNS(lambda name: lower(name) IN ('{column}', 'dbmine_none')))"


def _negations() -> str:
    return commas(f"coalesce({_optional(column)}::BOOLEAN, false) AS dbmine_{column}" for column in _NEGATIONS)


def _mentions(*columns: str) -> str:
    rule = "dbmine_rule::INTEGER AS rule"
    selects = (
        f"SELECT {rule}, {side} AS side, unnest(coalesce({column}, [NULL])) AS item FROM dbmine_rules"
        for side, column in enumerate(columns)
    )
    return " UNION ALL ".join(selects)


def _numbered_rules(arguments: Arguments) -> str:
    rules = _table(arguments, "rules", *_SIDES)
    return f"SELECT row_number() OVER () - 1 AS dbmine_rule, {_negations()}, * EXCLUDE (dbmine_none) FROM {rules}"


def _rule_columns() -> list[str]:
    """The counts and measures of every kind of rule."""
    results = [names for names in map(result_names, MINERS.values()) if "antecedent" in names]
    return sorted({name for names in results for name in names} - {*_SIDES, *_NEGATIONS})


def _looking_up(job: str, data: Gathering, rules: str, sides: tuple[str, ...], selection: Selection) -> dict[str, str]:
    """Steps that pass the rules' items and those items' baskets to a job, and end in its rows."""
    facts = {"state": data.state, "rules": "(SELECT count(*) FROM dbmine_rules)", **selection.facts}
    if job == "matches" and len(sides) == 2:
        facts["negated"] = "(SELECT bool_or(dbmine_antecedent_negated OR dbmine_consequent_negated) FROM dbmine_rules)"
    tables = {"mentions": "FROM dbmine_mentions", "holders": data.holders, **selection.tables}
    return data.steps | {
        "dbmine_rules": rules,
        "dbmine_mentions": template(
            "steps/mentions", mentions=_mentions(*sides), items=data.items, given_as_known=_GIVEN_AS_KNOWN
        ),
        "dbmine_wanted": f"FROM {data.items} WHERE id IN (SELECT id FROM dbmine_mentions)",
        "dbmine_found": unnested(job_rows(job, facts, tables)),
    }


def plan_index_items(arguments: Arguments) -> Plan:
    name = arguments.name("index")
    data = gathering.from_index(name, arguments.snapshot, uses_baskets=False)
    query = template(
        "steps/index_items", items=data.items, check=unnested(job_rows("check", {"state": data.state}, {}))
    )
    return Plan(with_steps(data.steps, query), IndexUse(name, arguments.snapshot))


def _matches(arguments: Arguments, rules: str, sides: tuple[str, ...], columns: str) -> Plan:
    name = arguments.name("index")
    data = gathering.from_index(name, arguments.snapshot, uses_baskets=True)
    query = f"""SELECT {columns} basket.* EXCLUDE (dbmine_position)
        FROM dbmine_found AS found
        JOIN {data.baskets} AS basket ON dbmine_position = found.position
        {"JOIN dbmine_rules AS rule ON dbmine_rule = found.rule" * bool(columns)}"""
    return Plan(
        with_steps(_looking_up("matches", data, rules, sides, Selection()), query),
        IndexUse(name, arguments.snapshot),
    )


def plan_matching_baskets(arguments: Arguments) -> Plan:
    return _matches(arguments, "SELECT 0 AS dbmine_rule, * FROM dbmine_itemset", ("dbmine_items",), "")


def plan_rule_baskets(arguments: Arguments) -> Plan:
    own = "rule.* EXCLUDE (dbmine_rule, dbmine_antecedent_negated, dbmine_consequent_negated)"
    return _matches(arguments, _numbered_rules(arguments), _SIDES, f"dbmine_rule + 1 AS rule_number, {own},")


def plan_evaluate_rules(arguments: Arguments) -> Plan:
    name, selection = arguments.name("index"), Selection(arguments.filter, arguments.per)
    data = gathering.from_index(name, arguments.snapshot, uses_baskets=bool(selection))
    lookup = _looking_up("counts", data, _numbered_rules(arguments), _SIDES, selection)
    # The table's own counts and measures describe other data, so only its other columns are passed on.
    outdated = [*_rule_columns(), *(group.name.lower() for group in selection.per)]
    query = template(
        "steps/evaluated",
        per="".join(f"{column}, " for column in selection.per_columns((*_SIDES, *_NEGATIONS, *_rule_columns()))),
        parts=selection.parts,
        outdated=literal(outdated),
        measures=measures(may_be_zero=True),
    )
    return Plan(
        with_steps(data.steps | selection.steps(data.baskets, name[-1]) | lookup, query),
        IndexUse(name, arguments.snapshot, selection.text),
    )


def plan_recommend(arguments: Arguments) -> Plan:
    facts = {name: f"(SELECT count(*) FROM dbmine_{name})" for name in ("rules", "carts", "names")}
    tables = {
        "mentions": "SELECT rule, side, id FROM dbmine_mentions JOIN dbmine_names USING (item)",
        "contents": "FROM dbmine_contents",
    }
    query = template(
        "steps/recommend",
        picks=unnested(job_rows("recommend", facts | {"options": "options"}, tables, "dbmine_options")),
        rules=_table(arguments, "rules", *_SIDES, arguments.text("rank_by")),
        carts=_table(arguments, "carts", "basket", "items"),
        given_as_known=_GIVEN_AS_KNOWN,
        rank_by=quote(arguments.text("rank_by")),
        count=_optional("count"),
        negations=_negations(),
        mentions=_mentions(*_SIDES),
    )
    return Plan(query)


def plan_read_baskets(arguments: Arguments) -> Plan:
    separator, header = check_separator(arguments.values["separator"]), arguments.values["header"]
    if not isinstance(header, bool):
        raise Error(f"header must be true or false, not {header!r}.")
    paths = list(arguments.names("path")) or [arguments.text("path")]
    facts = {"separator": separator, "encoding": arguments.text("encoding"), "header": header, "paths": paths}
    # DuckDB reads the bytes, so its rules on file access, globs and remote storage all apply.
    files = f"SELECT filename, content FROM read_blob({literal(paths)})"
    return Plan(
        unnested(job_rows("split_baskets", {name: literal(value) for name, value in facts.items()}, {"files": files}))
    )


PLANNERS: dict[str, Callable[[Arguments], Plan]] = {
    "index_items": plan_index_items,
    "matching_baskets": plan_matching_baskets,
    "rule_baskets": plan_rule_baskets,
    "evaluate_rules": plan_evaluate_rules,
    "recommend": plan_recommend,
    "read_baskets": plan_read_baskets,
}
