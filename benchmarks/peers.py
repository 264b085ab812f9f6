"""Each contender's way from the table `lines` to the table `result`.

`prepare` is what a repeat question does not pay for again, `mine` is the mining call alone, and `store` loads its
result into DuckDB with the same columns as dbmine's.
"""

from dataclasses import dataclass

import duckdb
import numpy as np
import pyarrow as pa

import dbmine
from dbmine.engine.plans.mining import measures


@dataclass(frozen=True)
class Question:
    min_count: int
    confidence: float | None = None  # None asks for itemsets.
    max_length: int | None = None
    kind: str = "frequent"

    @property
    def options(self):
        options = {"min_count": self.min_count, "max_length": self.max_length}
        options |= {"kind": self.kind} if self.confidence is None else {"min_confidence": self.confidence}
        return {name: value for name, value in options.items() if value is not None}


class Contender:
    def __init__(self, question):
        self.question, self.connection = question, duckdb.connect()
        self.connection.execute("SET enable_progress_bar = false")

    @staticmethod
    def answers(question):
        return True

    def reset(self):
        self.connection.execute("DROP TABLE IF EXISTS result")

    def forget(self):
        """Back to the state after `prepare`."""
        self.reset()

    def ask(self):
        self.store(self.mine())

    def measure_lines(self):
        lines = self.connection.table("lines")
        self.item_type = lines.limit(0).to_arrow_table().schema.field("item").type

    def load(self, **columns):
        found = pa.table(columns)  # noqa: F841 (DuckDB reads it by name.)
        counts = f"SELECT *, {self.baskets}::BIGINT AS baskets FROM found"
        select = "*, count / baskets AS support" if "items" in columns else f"antecedent, consequent, {measures(False)}"
        self.connection.execute(f"CREATE TABLE result AS SELECT {select} FROM ({counts})")

    def counts(self, supports):
        return np.rint(np.asarray(supports) * self.baskets).astype(np.int64)

    @property
    def support(self):
        return (self.question.min_count - 0.5) / self.baskets


class Dbmine(Contender):
    def __init__(self, question):
        super().__init__(question)
        self.db = dbmine.connect(self.connection)
        self.miner = "itemsets" if question.confidence is None else "rules"

    def forget(self):
        self.reset()
        self.db = dbmine.connect(self.connection)  # Its cache is empty.

    def prepare(self):
        self.db.sql("CREATE OR REPLACE MINING INDEX baskets ON lines BASKET basket ITEM item")

    def statement(self, source="baskets"):
        options = ", ".join(f"{name} = {value!r}" for name, value in self.question.options.items())
        return f"MINE {self.miner} FROM {source} WITH ({options})"

    def mine(self):
        return self.db.sql(self.statement())

    def ask(self):
        self.db.sql(f"CREATE TABLE result AS {self.statement()}")

    def ask_source(self):
        self.db.sql(f"CREATE TABLE result AS {self.statement('lines BASKET basket ITEM item')}")

    def ask_function(self):
        options = ", ".join(f"{name} := {value!r}" for name, value in self.question.options.items())
        self.connection.execute(f"CREATE TABLE result AS FROM mine_{self.miner}('baskets', {options})")


def basket_lists(connection):
    return connection.sql("SELECT list(item) FROM lines GROUP BY basket").to_arrow_table()[0].to_pylist()


class PyfimEclat(Contender):
    algorithm = "eclat"

    def prepare(self):
        self.measure_lines()
        self.rows = basket_lists(self.connection)
        self.baskets = len(self.rows)

    def mine(self):
        import fim

        question = self.question
        limits = {"supp": -question.min_count} | ({"zmax": question.max_length} if question.max_length else {})
        if question.confidence is None:
            target = {"frequent": "s", "closed": "c", "maximal": "m"}[question.kind]
            return getattr(fim, self.algorithm)(self.rows, target=target, **limits)
        rules = {"target": "r", "conf": 100 * question.confidence, "mode": "o", "zmin": 2, "report": "abh"}
        return getattr(fim, self.algorithm)(self.rows, **rules, **limits)

    def store(self, found):
        def column(place, kind=None):
            return pa.array([row[place] for row in found], kind or pa.int64())

        lists = pa.list_(self.item_type)
        if self.question.confidence is None:
            self.load(items=column(0, lists), count=column(1))
            return
        heads = pa.ListArray.from_arrays(np.arange(len(found) + 1, dtype=np.int32), column(0, self.item_type))
        counts = {
            name: column(place) for place, name in enumerate(("count", "antecedent_count", "consequent_count"), 2)
        }
        self.load(antecedent=column(1, lists), consequent=heads, **counts)


class PyfimFpgrowth(PyfimEclat):
    algorithm = "fpgrowth"


class FrameMiner(Contender):
    """mlxtend and rusket share the layout of their rule frames."""

    @staticmethod
    def answers(question):
        return question.kind == "frequent"

    def decode(self, itemsets):
        lists = pa.array(itemsets if hasattr(itemsets.dtype, "pyarrow_dtype") else map(tuple, itemsets))
        lists = lists.combine_chunks() if isinstance(lists, pa.ChunkedArray) else lists
        return pa.ListArray.from_arrays(lists.offsets, self.names.take(lists.values))

    def encode(self):
        from scipy import sparse

        lines = self.connection.sql("SELECT basket, item FROM lines").to_arrow_table()
        baskets, items = (column.combine_chunks().dictionary_encode() for column in lines.columns)
        self.names, self.baskets = items.dictionary, len(baskets.dictionary)
        cells = baskets.indices.to_numpy(), items.indices.to_numpy()
        return sparse.csr_matrix((np.ones(len(lines), bool), cells))

    def store(self, found):
        if self.question.confidence is None:
            self.load(items=self.decode(found["itemsets"]), count=self.counts(found["support"]))
            return
        found = found[found["consequents"].map(len) == 1]
        self.load(
            antecedent=self.decode(found["antecedents"]),
            consequent=self.decode(found["consequents"]),
            count=self.counts(found["support"]),
            antecedent_count=self.counts(found["antecedent support"]),
            consequent_count=self.counts(found["consequent support"]),
        )

    def with_rules(self, library, itemsets):
        if self.question.confidence is None:
            return itemsets
        wanted = ["antecedent support", "consequent support", "support"]
        threshold = self.question.confidence - 1e-12
        return library.association_rules(itemsets, self.baskets, min_threshold=threshold, return_metrics=wanted)


class RusketFpgrowth(FrameMiner):
    algorithm = "fpgrowth"

    def prepare(self):
        self.matrix = self.encode()

    def mine(self):
        import rusket

        mine = getattr(rusket, self.algorithm)
        itemsets = mine(self.matrix, self.support, use_colnames=False, max_len=self.question.max_length)
        return self.with_rules(rusket, itemsets)


class RusketEclat(RusketFpgrowth):
    algorithm = "eclat"


class Mlxtend(FrameMiner):
    def prepare(self):
        import pandas as pd

        self.frame = pd.DataFrame.sparse.from_spmatrix(self.encode())

    def mine(self):
        from mlxtend import frequent_patterns

        itemsets = frequent_patterns.fpgrowth(self.frame, self.support, max_len=self.question.max_length)
        return self.with_rules(frequent_patterns, itemsets)


class Fastapriori(Contender):
    @staticmethod
    def answers(question):
        return question.max_length == 2 and question.confidence is not None

    def prepare(self):
        self.measure_lines()
        self.frame = self.connection.sql("SELECT basket, item FROM lines").df()
        self.baskets = self.frame["basket"].nunique()

    def mine(self):
        import fastapriori

        return fastapriori.find_associations(
            self.frame,
            "basket",
            "item",
            min_support=self.support,
            min_confidence=self.question.confidence,
            sorted_by=None,
        )

    def store(self, found):
        starts = np.arange(len(found) + 1, dtype=np.int32)
        sides = (
            pa.ListArray.from_arrays(starts, pa.array(found[name].to_numpy(), self.item_type))
            for name in found.columns[:2]
        )
        self.load(
            **dict(zip(("antecedent", "consequent"), sides, strict=True)),
            count=found["instances"].to_numpy(np.int64),
            antecedent_count=self.counts(found["support"] / found["confidence"]),
            consequent_count=self.counts(found["confidence"] / found["lift"]),
        )


PEERS = {
    "PyFIM eclat": PyfimEclat,
    "PyFIM fpgrowth": PyfimFpgrowth,
    "rusket fpgrowth": RusketFpgrowth,
    "rusket eclat": RusketEclat,
    "fastapriori": Fastapriori,
    "mlxtend": Mlxtend,
}
