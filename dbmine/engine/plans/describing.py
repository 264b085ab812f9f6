"""The query behind describe_rules."""

from dbmine.engine.plans.calls import Plan, job_rows, with_columns
from dbmine.engine.plans.given import SIDES, check_columns
from dbmine.engine.plans.wording import Wording
from dbmine.language.arguments import Arguments
from dbmine.runtime.sqltext import commas, quote, template


def plan_describe_rules(arguments: Arguments) -> Plan:
    tables = [arguments.table(name) for name in ("rules", "names") if name == "rules" or arguments.values[name]]
    if not arguments.columns:
        return Plan(with_columns(arguments.values, *tables))
    (rules, *names), (columns, *name_columns) = tables, arguments.columns
    check_columns(arguments, "rules", columns, *SIDES)
    if names:
        if len(name_columns[0]) != 2:
            check_columns(arguments, "names", name_columns[0], "item", "name")
        by_name = {"item", "name"} <= set(map(str.lower, name_columns[0]))
        item, name = map(quote, ("item", "name") if by_name else name_columns[0])
        complaint = job_rows("complain", {"problem": "(SELECT min(problem) FROM dbmine_repeats)"}, {})
        rules = f"({template('steps/named_rules', rules=rules, names=names[0], item=item, name=name, check=complaint)})"
    wording = Wording(columns)
    words = [f"{wording.rule} AS rule", f"{wording.sentence} AS sentence"]
    words += [f"{wording.side(side)} AS {side}" for side in SIDES]
    others = [quote(column) for column in columns if column.lower() not in ("rule", "sentence", *SIDES)]
    return Plan(f"SELECT {commas([*words, *others])} FROM {rules}")
