"""The queries behind the functions that take rules, items or files as given."""

import json

from dbmine.errors import Error
from dbmine.plans import gathering
from dbmine.plans.arguments import Arguments, Plan
from dbmine.plans.columns import RULE_COLUMNS, measures
from dbmine.plans.gathering import Gathering
from dbmine.plans.selection import Selection
from dbmine.sqltext import commas, literal, quote, template, with_steps
from dbmine.textfiles import check_separator
from dbmine.watch import TOKEN, IndexUse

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


def _looking_up(udf: str, data: Gathering, rules: str, sides: tuple[str, ...], extra: str) -> dict[str, str]:
    """Steps that pass the rules' items and those items' baskets to a UDF, and end in its rows."""
    call = f"{udf}({TOKEN}, current_setting('threads'), state, rules, mentions, holders, extra)"
    return data.steps | {
        "dbmine_rules": rules,
        "dbmine_mentions": template(
            "steps/mentions", mentions=_mentions(*sides), items=data.items, given_as_known=_GIVEN_AS_KNOWN
        ),
        "dbmine_wanted": f"FROM {data.items} WHERE id IN (SELECT id FROM dbmine_mentions)",
        "dbmine_found": f"""SELECT unnest({call}, max_depth := 2) FROM {data.state}, {data.holders}, (
            SELECT {{'rule': list(rule), 'side': list(side), 'id': list(id)}} AS mentions,
                (SELECT count(*) FROM dbmine_rules) AS rules, {extra} AS extra
            FROM dbmine_mentions
        )""",
    }


def plan_index_items(arguments: Arguments) -> Plan:
    name = arguments.name("index")
    data = gathering.from_index(name, arguments.snapshot, uses_baskets=False)
    query = template("steps/index_items", items=data.items, state=data.state, token=TOKEN)
    return Plan(with_steps(data.steps, query), IndexUse(name, arguments.snapshot))


def _matches(arguments: Arguments, rules: str, sides: tuple[str, ...], negated: str, columns: str) -> Plan:
    name = arguments.name("index")
    data = gathering.from_index(name, arguments.snapshot, uses_baskets=True)
    query = f"""SELECT {columns} basket.* EXCLUDE (dbmine_position)
        FROM dbmine_found AS found
        JOIN {data.baskets} AS basket ON dbmine_position = found.position
        {"JOIN dbmine_rules AS rule ON dbmine_rule = found.rule" * bool(columns)}"""
    return Plan(
        with_steps(_looking_up("dbmine_matches", data, rules, sides, negated), query),
        IndexUse(name, arguments.snapshot),
    )


def plan_matching_baskets(arguments: Arguments) -> Plan:
    return _matches(arguments, "SELECT 0 AS dbmine_rule, * FROM dbmine_itemset", ("dbmine_items",), "false", "")


def plan_rule_baskets(arguments: Arguments) -> Plan:
    negated = "(SELECT bool_or(dbmine_antecedent_negated OR dbmine_consequent_negated) FROM dbmine_rules)"
    own = "rule.* EXCLUDE (dbmine_rule, dbmine_antecedent_negated, dbmine_consequent_negated)"
    return _matches(arguments, _numbered_rules(arguments), _SIDES, negated, f"dbmine_rule + 1 AS rule_number, {own},")


def plan_evaluate_rules(arguments: Arguments) -> Plan:
    name, selection = arguments.name("index"), Selection(arguments.filter, arguments.names("per"))
    data = gathering.from_index(name, arguments.snapshot, uses_baskets=bool(selection))
    lookup = _looking_up("dbmine_counts", data, _numbered_rules(arguments), _SIDES, selection.argument)
    # The table's own counts and measures describe other data, so only its other columns are passed on.
    outdated = [column for column in (*RULE_COLUMNS, *map(str.lower, selection.per)) if column not in _NEGATIONS]
    query = template(
        "steps/evaluated",
        per="".join(f"{column}, " for column in selection.per_columns((*_SIDES, *RULE_COLUMNS))),
        parts=selection.parts,
        outdated=literal(outdated),
        measures=measures(may_be_zero=True),
    )
    return Plan(
        with_steps(data.steps | selection.steps(data.baskets, name[-1]) | lookup, query),
        IndexUse(name, arguments.snapshot, selection.text),
    )


def plan_recommend(arguments: Arguments) -> Plan:
    query = template(
        "steps/recommend",
        token=TOKEN,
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
    how = json.dumps({"separator": separator, "encoding": arguments.text("encoding"), "header": header})
    paths = list(arguments.names("path")) or [arguments.text("path")]
    return Plan(template("steps/read_baskets", token=TOKEN, paths=literal(paths), how=literal(how)))
