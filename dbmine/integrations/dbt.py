"""A dbt-duckdb plugin. In profiles.yml: `plugins: [{module: dbmine.integrations.dbt}]`."""

from dbt.adapters.duckdb.plugins import BasePlugin

from dbmine.engine.registration import register
from dbmine.runtime.session import Connection


class Plugin(BasePlugin):
    def configure_connection(self, conn: Connection) -> None:
        register(conn)

    def configure_cursor(self, cursor: Connection) -> None:
        """dbt runs each model on a cursor, which does not see the connection's temporary macros."""
        register(cursor)
