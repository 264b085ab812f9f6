-- One side's items with its ranges. Only a wide table has ranges, and its items are text.
CASE
    WHEN len(${side}_ranges) = 0 THEN $side
    ELSE list_sort($side || cast_to_type(${side}_ranges, $side), 'ASC')
END AS $side
