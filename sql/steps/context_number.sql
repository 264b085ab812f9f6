-- A kept value as a number: itself, a moment's seconds by the clock on the wall, or else 53 bits of its hash.
CASE
    WHEN $column IS NULL THEN NULL
    WHEN regexp_full_match(typeof($column), '$number') THEN TRY_CAST($column AS DOUBLE)
    WHEN regexp_full_match(typeof($column), '$date') THEN epoch(TRY_CAST($column AS TIMESTAMP))
    ELSE (hash($column, concat('    ', $column::VARCHAR)) >> 11)::DOUBLE
END
