"""The SQL behind each table function. It is written from names alone, never from data."""
