-- The bitmaps of the wanted items, unless they are too large to hand over.
(
    SELECT {
        'bytes': (SELECT sum(bytes)::BIGINT FROM dbmine_wanted),
        'id': list(id), 'segment': list(segment), 'count': list(stored.count), 'bitmap': list(bitmap)
    }
    FROM $bitmaps AS stored JOIN dbmine_wanted USING (item)
    WHERE (SELECT sum(bytes) FROM dbmine_wanted) <= $limit
)
