-- One context variable over the chosen baskets: each value, and its gap to the normal range, negative below it.
{
    'name': $name,
    'types': [typeof(first(value_$n)), typeof(first(low_$n)), typeof(first(high_$n))],
    'inverted': min([TRY_CAST(low_$n AS DOUBLE), TRY_CAST(high_$n AS DOUBLE)])
        FILTER (TRY_CAST(low_$n AS DOUBLE) > TRY_CAST(high_$n AS DOUBLE)),
    'value': list(TRY_CAST(value_$n AS DOUBLE)),
    'gap': list(CASE
        WHEN TRY_CAST(value_$n AS DOUBLE) < TRY_CAST(low_$n AS DOUBLE)
        THEN TRY_CAST(value_$n AS DOUBLE) - TRY_CAST(low_$n AS DOUBLE)
        WHEN TRY_CAST(value_$n AS DOUBLE) > TRY_CAST(high_$n AS DOUBLE)
        THEN TRY_CAST(value_$n AS DOUBLE) - TRY_CAST(high_$n AS DOUBLE)
        ELSE 0
    END)
}
