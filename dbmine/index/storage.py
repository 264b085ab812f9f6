"""The stored format's names, version and limits. docs/format.md describes it."""

from dataclasses import dataclass

from dbmine.errors import Error
from dbmine.runtime.sqltext import Name, quote, show_name, side_name

FORMAT_VERSION = 2

SEGMENT_BITS = 32  # A basket's position is its segment's number, then this many bits of offset.
SEGMENT_BASKETS = 1 << 20  # The cost of rewriting a changed basket follows this.
MAX_SMALL_SEGMENTS = 16  # Each refresh adds a segment. Past this many small ones, the next merges them.

BYTES_PER_CELL = 16  # What a build holds for each pair of basket and item.
KEY_COPIES, BYTES_PER_KEY = 4, 64  # What it holds for each basket: so many copies of its key, and this much besides.
MOST_KEY_CELLS = 1000  # A source this many times smaller than a pass cannot fill one with its keys.
LEAST_PASS_CELLS = 1 << 23

MAX_BASKETS = 2**31 - 1
MAX_ITEMS = 10_000_000
MAX_ENTRIES = 1_000_000_000
MAX_BYTES = 2_000_000_000  # The bitmaps that a question uses travel in one Arrow array.

TABLES = ("index", "items", "bitmaps", "baskets")
VIEWS = ("source", "check", "hierarchy")

# DuckDB's hash follows its version and default collation. This shows whether stored hashes can still be compared.
HASH_PROBE = """CASE
    WHEN current_setting('default_collation') != '' THEN hash(current_setting('default_collation'))
    ELSE hash(1, 'mining index probe', 'mining'::BLOB, 2.5::DOUBLE, [3], {'a': NULL::DATE})
END"""


def seal(table: str) -> str:
    """A sum over a side table that an edit to any value changes."""
    return f"(SELECT coalesce(sum(hash(hash(*COLUMNS(*)))), 0) AS seal FROM {table})"


@dataclass(frozen=True)
class Index:
    name: Name

    def part_name(self, part: str) -> Name:
        return side_name(self.name, part)

    def __getitem__(self, part: str) -> str:
        """The SQL name of a side table or view."""
        return quote(*self.part_name(part))


def check_version(name: Name, version: int | None) -> None:
    if version is None:
        raise damaged(name, "its definition is missing", refreshable=False)
    if not 1 <= version <= FORMAT_VERSION:
        raise Error(
            f"The mining index {show_name(name)} has format version {version}, and this dbmine reads up to"
            f" {FORMAT_VERSION}. Upgrade dbmine, or rebuild it with CREATE OR REPLACE MINING INDEX {show_name(name)}."
        )


def damaged(name: Name, cause: str, refreshable: bool = True) -> Error:
    cure = "REFRESH MINING INDEX" if refreshable else "CREATE OR REPLACE MINING INDEX"
    return Error(f"The mining index {show_name(name)} is damaged: {cause}. Rebuild it with {cure} {show_name(name)}.")


def stale(name: Name) -> Error:
    return Error(
        f"The source of the mining index {show_name(name)} has changed since it was indexed, or reads differently"
        " under this session's settings, such as its time zone."
        f" Run REFRESH MINING INDEX {show_name(name)}, or mine the index as it was built with snapshot = true."
        " If this recurs straight after a refresh, the source does not repeat exactly (random(), now(), sums of"
        " floats): store it in a table and index that, or use snapshot."
    )


def check_limit(count: int, limit: int, noun: str) -> None:
    if count > limit:
        raise Error(
            f"The source has at least {count:,} {noun}, and the limit is {limit:,}. Narrow it with WHERE, or split it."
        )
