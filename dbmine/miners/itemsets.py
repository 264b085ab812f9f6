"""MINE ITEMSETS: frequent, closed or maximal."""

from dbmine.errors import Error
from dbmine.miners.declaration import ITEMS, Miner
from dbmine.miners.options import Options


def _check(options: Options) -> None:
    if options.rank_by != "support":
        raise Error(f"Itemsets are ranked by support; rank_by = {options.rank_by!r} applies to rules.")


MINER = Miner(
    keyword="ITEMSETS",
    run="dbmine.miners.search.itemsets:mine_itemsets",
    fields={"items": ITEMS, "count": "INTEGER", "baskets": "INTEGER"},
    select="items, count, baskets, count::DOUBLE / baskets AS support",
    options=("itemsets", "ranking"),
    overrides={"rank_by": "support"},
    pools=True,
    check=_check,
)
