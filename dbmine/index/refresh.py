"""Brings an index up to date, rewriting only the segments whose source rows changed.

Fingerprints are sums over rows. So once the segments kept and the rows staged add up to the source's fingerprint,
nothing has been missed, and the cheap guesses at what changed can be tried first.
"""

import re
from typing import Any

from dbmine.index import definition
from dbmine.index.build import create_part, draft_all, write
from dbmine.index.catalog import Places
from dbmine.index.changes import Changes
from dbmine.index.definition import Contents, Recipe, Segment
from dbmine.index.fingerprints import Totals, fingerprint
from dbmine.index.pinning import pin
from dbmine.index.segments import Draft, add_segments
from dbmine.index.staging import Stage, staging
from dbmine.index.storage import FORMAT_VERSION, Index
from dbmine.runtime import session
from dbmine.runtime.progress import Report
from dbmine.runtime.session import Connection
from dbmine.sources.items import ItemQueries


def _name_items(stage: Stage, rows: str, now: dict[str, Any]) -> str:
    """A wide table's bins are cut over the whole source, though only `rows` are to be indexed."""
    if not stage.source_rows.shape.wide:
        return stage.name_items(rows, stage.cells)
    share, bins = (
        stage.cells / max(now["rows"], 1),
        stage.name_items(stage.source_rows.keyed(stage.source), now["rows"]),
    )
    stage.cells = int(stage.cells * share)
    return bins


def _patch(
    stage: Stage, index: Index, old: Contents, now: dict[str, Any], totals: Totals
) -> tuple[Contents, Draft, list[Segment]] | None:
    """Draft what changed, and return the new contents with the segments to drop; or None if all must be rebuilt."""
    if any(now[part] != old.fingerprint[part] for part in ("types", "hierarchy")):
        return None
    for kept, condition in Changes(stage, index, old.segments).guesses(has_grown=now["rows"] > old.fingerprint["rows"]):
        rows = stage.copy(condition)
        if Totals.of([stage.totals(rows), *kept]) == totals:
            if _name_items(stage, rows, now) != old.quantile_bins:
                return None
            numbers = [segment.segment for segment in kept]
            sizes = "coalesce(sum(count), 0), coalesce(sum(octet_length(bitmap)), 0)"
            draft = Draft(
                list(kept), *stage.value(f"SELECT ({sizes}) FROM {index['bitmaps']} WHERE segment IN {numbers}")
            )
            add_segments(stage, rows, draft, stage.passes(rows))
            dropped = [segment for segment in old.segments if segment not in kept]
            return Contents(now, draft.segments, old.quantile_bins), draft, dropped
    return None


def refresh(connection: Connection, index: Index, recipe: Recipe, old: Contents, report: Report) -> int:
    """Return the number of baskets written."""
    source_rows = recipe.source_rows
    item_queries = ItemQueries(source_rows, index["hierarchy"] if source_rows.shape.hierarchy else None)
    with staging(connection, item_queries, index["source"], report) as stage:
        patch, is_current = None, recipe.version == FORMAT_VERSION
        check = fingerprint(source_rows, index["source"], item_queries.hierarchy, stage.streamed)
        # Format 1 misread a bin edge or a marker that was written with a cast.
        misread = not is_current and source_rows.shape.wide and re.search(r"(?i)::|\bcast\b", source_rows.shape.text)
        if definition.is_sound(connection, index) and not misread:
            report("looking for changes", 0.0)
            now = stage.value(check)
            # Without a key, rows that only change places leave the fingerprint alone, but not their numbers.
            has_keys = bool(source_rows.shape.keys)
            totals = Totals(now["rows"], now["hash"]) if has_keys else stage.totals(source_rows.keyed(stage.source))
            if is_current and now == old.fingerprint and (has_keys or totals == Totals.of(old.segments)):
                return 0
            patch = _patch(stage, index, old, now, totals)
        contents, draft, dropped = patch or (*draft_all(stage), None)
        with session.all_or_abort(connection):
            # The check follows the source's types and the format. Like the other views, it must not name its database.
            if dropped is None or not is_current:
                pinned = pin(connection, check, index, Places.of(connection)).sql
                session.execute(connection, create_part(index, "VIEW", "check", pinned))
            write(stage, index, recipe, contents, draft, dropped)
        stayed = [] if dropped is None else [segment for segment in old.segments if segment not in dropped]
        return draft.baskets - sum(segment.baskets for segment in stayed)
