"""Rules or itemsets as a PMML 4.4 association model."""

import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from dbmine.errors import Error
from dbmine.runtime.session import Relation

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _add(parent: Element, tag: str, **attributes: Any) -> Element:
    return SubElement(parent, tag, {name: str(value) for name, value in attributes.items() if value is not None})


def _read(result: Relation) -> tuple[list[dict[str, Any]], list[str]]:
    sides = ["items"] if "items" in result.columns else ["antecedent", "consequent"]
    needed = {*sides, "baskets", "support", *["confidence"] * (len(sides) - 1)}
    if missing := needed - set(result.columns):
        raise Error(f"PMML holds rules or itemsets, and this result lacks the column {min(missing)}.")
    rows = result.project(f"* REPLACE ({', '.join(f'{side}::VARCHAR[] AS {side}' for side in sides)})").to_dicts()
    if any(
        row.get("antecedent_negated") or row.get("consequent_negated") or row.get("direction") == "apart"
        for row in rows
    ):
        raise Error(
            "PMML cannot express negative rules, or findings of items that are apart."
            " Keep only the findings WHERE direction = 'together', or write CSV, Parquet or JSON."
        )
    if any(row.get("context_effect") == "dropped" for row in rows):
        raise Error("PMML cannot mark the rules that context dropped. Leave out show_dropped, or write CSV.")
    if result.columns[0] not in (sides[0], "rule") or len({row["baskets"] for row in rows}) > 1:
        raise Error("A PMML model has one set of baskets and no groups. Mine one group, or write CSV, Parquet or JSON.")
    return rows, sides


def write_pmml(result: Relation, path: Path) -> None:
    rows, sides = _read(result)
    itemsets: dict[tuple[str, ...], float | None] = {}
    for row in rows:
        for side in sides:
            count = row.get("count" if side == "items" else f"{side}_count")
            itemsets[tuple(row[side])] = count and count / row["baskets"]
    itemset_ids = {items: number for number, items in enumerate(itemsets, 1)}
    item_ids = {item: number for number, item in enumerate(sorted({i for items in itemsets for i in items}), 1)}
    rules = rows if len(sides) == 2 else []
    root = Element("PMML", version="4.4", xmlns="http://www.dmg.org/PMML-4_4")
    _add(_add(root, "Header"), "Application", name="dbmine")
    fields = _add(root, "DataDictionary", numberOfFields=2)
    model = _add(
        root,
        "AssociationModel",
        functionName="associationRules",
        numberOfTransactions=rows[0]["baskets"] if rows else 0,
        numberOfItems=len(item_ids),
        minimumSupport=min((row["support"] for row in rows), default=0),
        minimumConfidence=min((rule["confidence"] for rule in rules), default=0),
        numberOfItemsets=len(itemsets),
        numberOfRules=len(rules),
    )
    schema = _add(model, "MiningSchema")
    for name, usage in (("transaction", "group"), ("item", "active")):
        _add(fields, "DataField", name=name, optype="categorical", dataType="string")
        _add(schema, "MiningField", name=name, usageType=usage)
    for item, number in item_ids.items():
        if _NOT_XML.search(item):
            raise Error(f"The item {item!r} holds a control character, which XML cannot. Write CSV, Parquet or JSON.")
        _add(model, "Item", id=number, value=item)
    for items, support in itemsets.items():
        element = _add(model, "Itemset", id=itemset_ids[items], numberOfItems=len(items), support=support)
        for item in items:
            _add(element, "ItemRef", itemRef=item_ids[item])
    for rule in rules:
        measures = {measure: rule.get(measure) for measure in ("support", "confidence", "lift", "leverage")}
        _add(model, "AssociationRule", **measures, **{side: itemset_ids[tuple(rule[side])] for side in sides})
    indent(root)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
