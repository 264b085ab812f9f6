"""Patterns for the names of DuckDB's types."""

WHOLE = r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL\(\d+,0\)"
FLOAT = "FLOAT|DOUBLE"
NUMBER = rf"{WHOLE}|{FLOAT}|DECIMAL\([\d,]+\)"
DATE = r"DATE|TIMESTAMP[\w ]*"
