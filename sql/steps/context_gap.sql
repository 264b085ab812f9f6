-- A context variable's value, and its gap to the normal range, negative below it. What is no number has a gap of NaN.
TRY_CAST(value_$n AS DOUBLE) AS number_$n,
CASE
    WHEN $is_condition THEN CASE WHEN NOT TRY_CAST(value_$n AS BOOLEAN) THEN 'nan'::DOUBLE ELSE 0 END
    WHEN NOT regexp_full_match(typeof(value_$n), '$number|BOOLEAN') THEN CASE
        WHEN value_$n < TRY(cast_to_type(low_$n, value_$n)) OR value_$n > TRY(cast_to_type(high_$n, value_$n))
        THEN 'nan'::DOUBLE
        ELSE 0
    END
    WHEN isnan(number_$n) THEN 0
    WHEN number_$n < TRY_CAST(low_$n AS DOUBLE) THEN number_$n - TRY_CAST(low_$n AS DOUBLE)
    WHEN number_$n > TRY_CAST(high_$n AS DOUBLE) THEN number_$n - TRY_CAST(high_$n AS DOUBLE)
    ELSE 0
END AS gap_$n
