"""The miners: baskets in, counts out. Each is declared in a module that loads no kernel until it runs."""

from importlib import import_module

from dbmine.errors import Error, nearest
from dbmine.miners.declaration import Miner
from dbmine.miners.options import OPTIONS

_MODULES = ("findings", "differences", "itemsets", "rules", "negative", "context", "stages", "pareto")

MINERS: dict[str, Miner] = {name: import_module(f"{__name__}.{name}").MINER for name in _MODULES}


def check_option(miner: Miner, name: str) -> None:
    if name not in OPTIONS:
        raise Error(f"There is no option {name!r}.{nearest(name, miner.defaults)}")
    if name not in miner.defaults:
        owners = ", ".join(other.function for other in MINERS.values() if name in other.defaults)
        raise Error(f"The option {name} does not apply to {miner.function}; it belongs to {owners}.")


def check_clause(miner: Miner, clause: str) -> None:
    if clause not in miner.clauses:
        owners = ", ".join(f"MINE {other.keyword}" for other in MINERS.values() if clause in other.clauses)
        raise Error(f"{clause} does not apply to MINE {miner.keyword}; it belongs to {owners}.")
