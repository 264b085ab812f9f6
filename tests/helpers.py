import warnings

import pyarrow as pa
import pytest

import dbmine
from dbmine.runtime.sqltext import literal

WU = ["ABD", "ABCD", "BD", "BCDE", "ACE", "BDF", "AEF", "CF", "BCF", "ABCDF"]


def load(db, baskets, **columns):
    """Store baskets as the table `t`, with a list per row, and index it as `b`."""
    lists = pa.array([list(basket) for basket in baskets], pa.list_(pa.string()))
    db.register("frame", pa.table({"id": pa.array(range(len(baskets)), pa.int64()), "items": lists, **columns}))
    db.sql("CREATE OR REPLACE TABLE t AS FROM frame")
    keep = f"KEEP ({', '.join(columns)})" if columns else ""
    db.sql(f"CREATE OR REPLACE MINING INDEX b ON t BASKET id ITEMS items {keep}")


def with_options(options):
    return "WITH (" + ", ".join(f"{name} = {literal(value)}" for name, value in options.items()) + ")"


def asking(miner, source, options, as_function=False):
    """The question as a statement or as a function call. `source` is an index, or a table and its shape."""
    if not as_function:
        return f"MINE {miner} FROM {source} {with_options(options)}"
    name, _, shape = source.partition(" ")
    arguments = ", ".join(f"{key} := {literal(value)}" for key, value in ({"shape": shape or None} | options).items())
    return f"FROM mine_{miner.lower().replace(' ', '_')}('{name}', {arguments})"


def records(db, sql, params=None):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", dbmine.Notice)
        return db.sql(sql, params).to_dicts()


def rows(db, sql, params=None):
    """The result in a fixed order, for comparing two queries."""
    return sorted((tuple(record.values()) for record in records(db, sql, params)), key=repr)


def one(db, sql, params=None):
    ((value,),) = rows(db, sql, params)
    return value


def count(db, sql):
    return one(db, f"SELECT count(*) FROM ({sql})")


def name(rule):
    """A short name such as 'AB=>~C'."""
    left, right = ("~" * rule.get(f"{side}_negated", 0) + "".join(rule[side]) for side in ("antecedent", "consequent"))
    return f"{left}=>{right}"


def rules(db, sql):
    found = records(db, sql)
    by_name = {name(rule): rule for rule in found}
    assert len(by_name) == len(found)
    return by_name


def itemsets(db, sql):
    found = records(db, sql)
    by_name = {"".join(itemset["items"]): itemset["count"] for itemset in found}
    assert len(by_name) == len(found)
    return by_name


def fails(db, sql, *phrases, params=None):
    with pytest.raises(dbmine.Error) as caught:
        db.sql(sql, params)
    for phrase in phrases:
        assert phrase in str(caught.value)
