"""Brings an index up to date, rewriting only the segments whose source rows changed.

Fingerprints are sums over rows. So once the segments kept and the rows staged add up to the source's fingerprint,
nothing has been missed, and the cheap guesses at what changed can be tried first.
"""

from collections.abc import Iterator
from typing import Any

from dbmine import session
from dbmine.index import definition, layout
from dbmine.index.build import stage_all, write
from dbmine.index.definition import Contents, Recipe, Segment
from dbmine.index.fingerprints import placed_hash
from dbmine.index.items import Itemising
from dbmine.index.layout import SEGMENT_BITS, Index
from dbmine.index.staging import Kept, Stage, staging
from dbmine.progress import Report
from dbmine.session import Connection
from dbmine.sqltext import commas, literal, quote


def _totals(stage: Stage, rows: str) -> tuple[int, int]:
    """The number of rows and the sum of their hashes, as segments count them."""
    return stage.value(f"SELECT (count(*), coalesce(sum({placed_hash(stage.itemising.reading)}), 0)) FROM {rows}")


def _plus(totals: tuple[int, int], segments: list[Segment]) -> tuple[int, int]:
    return totals[0] + sum(part.rows for part in segments), totals[1] + sum(part.hash for part in segments)


def _mergeable(segments: list[Segment]) -> list[Segment]:
    """The small segments that refreshes have left, once there are enough of them to slow mining down."""
    largest = max((segment.rows for segment in segments), default=0)
    small = [segment for segment in segments if segment.rows * 4 <= largest or segment.rows < 10_000]
    return small if len(small) >= layout.MAX_SMALL_SEGMENTS else []


def _guesses(stage: Stage, index: Index, old: Contents, now: dict[str, Any]) -> Iterator[tuple[list[Segment], str]]:
    """Pairs of the segments to keep and a condition for the rows that they lack, cheapest first."""
    reading = stage.itemising.reading
    keys = commas(f"{quote(name)} AS {key}" for key, name in reading.keys.items())
    stored = f"(SELECT dbmine_position >> {SEGMENT_BITS} AS dbmine_segment, {keys} FROM {index['baskets']})"

    def outside(kept: list[Segment]) -> tuple[list[Segment], str]:
        within = f"dbmine_segment IN {[segment.segment for segment in kept]}"
        holding = f"FROM {stored} AS stored WHERE {within} AND {reading.same_basket('stored', 'source')}"
        return kept, f"NOT EXISTS ({holding})"

    merged = _mergeable(old.segments)
    lasting = [segment for segment in old.segments if segment not in merged]
    if lasting and now["rows"] > old.fingerprint["rows"]:
        if not merged:
            last = stage.value(f"SELECT max(dbmine_key_0)::VARCHAR FROM {stored}")
            yield lasting, f"dbmine_key_0 > {literal(last)} OR NOT ({reading.has_key})"
        if len(lasting) == 1:
            yield outside(lasting)
    if len(lasting) > 1 or (lasting and now["rows"] <= old.fingerprint["rows"]):
        sums = session.execute(
            stage.connection,
            f"""SELECT dbmine_segment, count(*), sum({placed_hash(reading)})
            FROM {reading.keyed(index["source"])} JOIN {stored} USING ({commas(reading.keys)}) GROUP BY ALL""",
        )
        if unchanged := [segment for segment in lasting if (segment.segment, segment.rows, segment.hash) in sums]:
            yield outside(unchanged)


def _patch(
    stage: Stage, index: Index, old: Contents, now: dict[str, Any], totals: tuple[int, int]
) -> tuple[Contents, list[Segment]] | None:
    """Stage what changed, and return the new contents with the segments to drop; or None if all must be rebuilt."""
    if any(now[part] != old.fingerprint[part] for part in ("types", "hierarchy")):
        return None
    for kept, condition in _guesses(stage, index, old, now):
        stage.read(index["source"], condition)
        if _plus(_totals(stage, "dbmine_rows"), kept) == totals:
            if stage.name_items(all_rows=index["source"]) != old.quantile_bins:
                return None
            numbers = [segment.segment for segment in kept]
            sizes = "coalesce(sum(count), 0), coalesce(sum(octet_length(bitmap)), 0)"
            entries, size = stage.value(f"SELECT ({sizes}) FROM {index['bitmaps']} WHERE segment IN {numbers}")
            stage.cut_segments(Kept(kept, entries, size), now["rows"] if stage.itemising.reading.shape.wide else None)
            dropped = [segment for segment in old.segments if segment not in kept]
            return Contents(now, kept + stage.segments, old.quantile_bins), dropped
    return None


def refresh(connection: Connection, index: Index, recipe: Recipe, old: Contents, report: Report) -> int:
    """Return the number of baskets written."""
    reading = recipe.reading
    itemising = Itemising(reading, index["hierarchy"] if reading.shape.hierarchy else None)
    with staging(connection, itemising, report) as stage:
        patch = None
        if definition.is_sound(connection, index):
            report("looking for changes", 0.0)
            now = stage.value(f"FROM {index['check']}")
            # Without a key, rows that only change places leave the fingerprint alone, but not their numbers.
            has_keys = bool(reading.shape.keys)
            totals = (now["rows"], now["hash"]) if has_keys else _totals(stage, reading.keyed(index["source"]))
            if now == old.fingerprint and (has_keys or totals == _plus((0, 0), old.segments)):
                return 0
            patch = _patch(stage, index, old, now, totals)
        contents, dropped = patch or (stage_all(stage, index["source"]), None)
        with session.all_or_abort(connection):
            write(stage, index, recipe, contents, dropped)
        return sum(segment.baskets for segment in stage.segments)
