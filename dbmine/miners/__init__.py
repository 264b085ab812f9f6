"""The miners: baskets in, counts out. Nothing here knows about DuckDB."""
