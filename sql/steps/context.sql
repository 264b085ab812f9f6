-- What must be checked about one context variable.
{
    'name': $name,
    'is_condition': $is_condition,
    'unreadable': bool_or(
        low_$n IS NOT NULL AND TRY(cast_to_type(low_$n, value_$n)) IS NULL
        OR high_$n IS NOT NULL AND TRY(cast_to_type(high_$n, value_$n)) IS NULL
    ),
    'types': [typeof(first(value_$n)), typeof(first(low_$n)), typeof(first(high_$n))],
    'inverted': min([TRY_CAST(low_$n AS DOUBLE), TRY_CAST(high_$n AS DOUBLE)])
        FILTER (TRY_CAST(low_$n AS DOUBLE) > TRY_CAST(high_$n AS DOUBLE))
}
