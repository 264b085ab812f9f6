-- What must be checked about one context variable.
{
    'name': $name,
    'types': [typeof(first(value_$n)), typeof(first(low_$n)), typeof(first(high_$n))],
    'inverted': min([TRY_CAST(low_$n AS DOUBLE), TRY_CAST(high_$n AS DOUBLE)])
        FILTER (TRY_CAST(low_$n AS DOUBLE) > TRY_CAST(high_$n AS DOUBLE))
}
