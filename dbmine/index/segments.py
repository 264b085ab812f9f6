"""Turns rows into new segments of an index, in as few passes as memory allows."""

from dataclasses import dataclass, field

from dbmine.index import storage
from dbmine.index.definition import Segment
from dbmine.index.entries import Entries, segment_sizes
from dbmine.index.fingerprints import Totals
from dbmine.index.passes import join_pass, stream_pass
from dbmine.index.staging import Stage
from dbmine.miners.search.runner import Runner
from dbmine.runtime.sqltext import commas


@dataclass
class Draft:
    """What an index will hold. It starts with the segments that stay, which count towards the limits."""

    segments: list[Segment] = field(default_factory=list)
    entries: int = 0
    bytes: int = 0
    skipped: Totals = field(default_factory=Totals)
    new_rows: dict[str, str] = field(default_factory=dict)  # A query for what to add to bitmaps, and to baskets.

    @property
    def baskets(self) -> int:
        return sum(segment.baskets for segment in self.segments)


def _add_pass(stage: Stage, rows: str, draft: Draft) -> dict[str, str]:
    """The queries that it returns hold only until the next pass."""
    entries, first = Entries(draft.entries), max((segment.segment + 1 for segment in draft.segments), default=0)
    found = (stream_pass if stage.streamed else join_pass)(stage, rows, entries)
    sizes = segment_sizes(found.baskets)
    draft.segments += [Segment(first + place, size, *found.totals[place]) for place, size in enumerate(sizes)]
    storage.check_limit(draft.baskets, storage.MAX_BASKETS, "baskets")
    stage.report("writing bitmaps", 0.7)
    bitmaps = entries.bitmaps(found.baskets, found.items, Runner(stage.threads))
    draft.entries, draft.bytes = entries.count, draft.bytes + bitmaps["bitmap"].nbytes
    draft.skipped = Totals.of([draft.skipped, found.skipped])
    storage.check_limit(draft.bytes, storage.MAX_BYTES, "bytes of bitmaps")
    item, named = "item", "JOIN dbmine_items USING (id)"
    if found.item_values is not None:
        item, named = f"item::{stage.streamed['item']}", ""
        bitmaps = bitmaps.append_column("item", found.item_values.take(bitmaps["id"]))
    stage.register("dbmine_encoded", bitmaps)
    size = storage.SEGMENT_BASKETS
    position = f"(({first} + dbmine_position::BIGINT // {size}) << {storage.SEGMENT_BITS}) + dbmine_position % {size}"
    return {
        "bitmaps": f"""SELECT {first} + segment AS segment, {item} AS item, encoded.count, bitmap
            FROM dbmine_encoded AS encoded {named}""",
        "baskets": stage.source_rows.named_baskets(found.numbered_baskets, position),
    }


def add_segments(stage: Stage, rows: str, draft: Draft, passes: int) -> None:
    """For several passes, `rows` must be the staged copy, as each reads them."""
    if passes <= 1:
        draft.new_rows = _add_pass(stage, rows, draft)
        return
    for number in range(passes):
        share = f"(FROM {rows} WHERE hash({commas(stage.source_rows.keys)}) % {passes} = {number})"
        for part, query in _add_pass(stage, share, draft).items():
            stage.put(f"dbmine_{part}", query, append=number > 0)
            draft.new_rows[part] = f"FROM dbmine_{part}"
    items = stage.value("SELECT count(DISTINCT item) FROM dbmine_bitmaps")
    storage.check_limit(items, storage.MAX_ITEMS, "distinct items")
