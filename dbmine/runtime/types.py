"""Patterns for the names of DuckDB's types."""

WHOLE = r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL\(\d+,0\)"
FLOAT = "FLOAT|DOUBLE"
NUMBER = rf"{WHOLE}|{FLOAT}|DECIMAL\([\d,]+\)"
DATE = r"DATE|TIMESTAMP[\w ]*"
# Values of these types cross Arrow as plain numbers. A wide table's other columns cross as text.
PLAIN = r"BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT)|FLOAT|DOUBLE|DATE|TIMESTAMP|DECIMAL\((\d|1[0-5]),\d+\)"
