"""Association rule mining inside DuckDB."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dbmine.errors import Error, Notice

if TYPE_CHECKING:
    from dbmine.database import Database, connect
    from dbmine.engine.registration import register
    from dbmine.export.report import report

__all__ = ["Database", "Error", "Notice", "connect", "register", "report"]

# Loaded on first use, so that the command line starts at once.
_HOMES = {"Database": "database", "connect": "database", "register": "engine.registration", "report": "export.report"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dbmine' has no attribute {name!r}")
    return getattr(import_module(f"dbmine.{_HOMES[name]}"), name)
