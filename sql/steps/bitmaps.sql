(
    SELECT {'id': list(id), 'segment': list(segment), 'count': list(stored.count), 'bitmap': list(bitmap)} AS holders
    FROM $bitmaps AS stored JOIN dbmine_wanted USING (item)
)
