"""The one bridge from DuckDB to the miners: planning, loading, UDFs and their registration."""
