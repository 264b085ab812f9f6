-- A context variable's value, and its gap to the normal range, negative below it.
TRY_CAST(value_$n AS DOUBLE) AS number_$n,
CASE
    WHEN number_$n < TRY_CAST(low_$n AS DOUBLE) THEN number_$n - TRY_CAST(low_$n AS DOUBLE)
    WHEN number_$n > TRY_CAST(high_$n AS DOUBLE) THEN number_$n - TRY_CAST(high_$n AS DOUBLE)
    ELSE 0
END AS gap_$n
