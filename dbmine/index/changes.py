"""Guesses at which of an index's segments a change to its source has left alone. The caller verifies each."""

from collections.abc import Iterator
from dataclasses import dataclass

from dbmine.index import storage
from dbmine.index.definition import Segment
from dbmine.index.staging import Stage
from dbmine.index.storage import SEGMENT_BITS, Index
from dbmine.runtime import session
from dbmine.runtime.sqltext import commas, literal, quote

RECENT_SHARE = 8  # Late lines are first sought in the newest segments that hold up to one in this many rows.
FEW_ROWS = 10_000

Guess = tuple[list[Segment], str]  # The segments to keep, and a condition for the source's rows that they lack.


def _mergeable(segments: list[Segment]) -> list[Segment]:
    """The small segments that refreshes have left, once there are enough of them to slow mining down."""
    rows = max((segment.rows for segment in segments), default=0)
    baskets = max((segment.baskets for segment in segments), default=0)
    # Small both ways, since merging segments that are full in either would only make the same ones again.
    small = [
        part for part in segments if (part.rows * 4 <= rows and part.baskets * 4 <= baskets) or part.rows < FEW_ROWS
    ]
    return small if len(small) >= storage.MAX_SMALL_SEGMENTS else []


@dataclass(frozen=True)
class Changes:
    stage: Stage
    index: Index
    segments: list[Segment]

    def _stored(self, segments: list[Segment]) -> str:
        keys = commas(f"{quote(name)} AS {key}" for key, name in self.stage.source_rows.keys.items())
        within = "true" if segments == self.segments else f"dbmine_segment IN {[part.segment for part in segments]}"
        segment = f"dbmine_position >> {SEGMENT_BITS} AS dbmine_segment"
        return f"(FROM (SELECT {segment}, {keys} FROM {self.index['baskets']}) WHERE {within})"

    def _after(self, segments: list[Segment]) -> str:
        """Unlike a join, this costs little and lets DuckDB skip old rows."""
        last = self.stage.value(f"SELECT max(dbmine_key_0)::VARCHAR FROM {self._stored(segments)}")
        return f"(dbmine_key_0 > {literal(last)} OR NOT ({self.stage.source_rows.has_key}))"

    def _outside(self, segments: list[Segment]) -> str:
        same_basket = self.stage.source_rows.same_basket("stored", "source")
        return f"NOT EXISTS (FROM {self._stored(segments)} AS stored WHERE {same_basket})" if segments else "true"

    def _unchanged(self, segments: list[Segment], condition: str) -> list[Segment]:
        """Those whose rows, all of which meet the condition, still add up."""
        source_rows = self.stage.source_rows
        sums = session.execute(
            self.stage.connection,
            f"""SELECT dbmine_segment, count(*), sum({self.stage.row_hash})
            FROM (FROM {source_rows.keyed(self.stage.source)} WHERE {condition})
            JOIN {self._stored(segments)} USING ({commas(source_rows.keys)}) GROUP BY ALL""",
        )
        return [segment for segment in segments if (segment.segment, segment.rows, segment.hash) in sums]

    def _first_recent(self) -> int | None:
        """The earliest place from which the segments are few rows, and all their keys follow all earlier ones."""
        ((places,),) = session.execute(
            self.stage.connection,
            f"""SELECT list(place ORDER BY place ASC) FROM (
                SELECT row_number() OVER (ORDER BY dbmine_segment ASC) - 1 AS place
                FROM {self._stored(self.segments)} GROUP BY dbmine_segment
                QUALIFY min(min(dbmine_key_0)) OVER (ORDER BY dbmine_segment DESC) > max(max(dbmine_key_0))
                    OVER (ORDER BY dbmine_segment ASC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
            )""",
        )
        rows = [segment.rows for segment in self.segments]
        return next((place for place in places or () if sum(rows[place:]) * RECENT_SHARE <= sum(rows)), None)

    def guesses(self, has_grown: bool) -> Iterator[Guess]:
        """Cheapest first: new keys that sort last, then changes to recent baskets, then any change."""
        merged = _mergeable(self.segments)
        lasting = [segment for segment in self.segments if segment not in merged]
        if not lasting:
            return
        if has_grown and not merged:
            yield lasting, self._after(lasting)
        if len(self.segments) > 1 and (first := self._first_recent()) is not None:
            older, recent = self.segments[:first], self.segments[first:]
            if not set(older) & set(merged):
                after = self._after(older)
                kept = [segment for segment in self._unchanged(recent, after) if segment in lasting]
                yield older + kept, f"{after} AND {self._outside(kept)}"
        # With one segment, checking it would cost as much as trying it.
        kept = lasting if has_grown and len(lasting) == 1 else self._unchanged(lasting, "true")
        if kept:
            yield kept, self._outside(kept)
