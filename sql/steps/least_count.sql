-- Rarer items need not be loaded. It is one less than the product, since 0.07 * 100 > 7.
-- Bad values pass through here, for the option's own check to complain about.
(
    SELECT CASE WHEN $weighs THEN 0 ELSE coalesce(greatest(
        TRY_CAST(options ->> 'min_count' AS DOUBLE), TRY_CAST(options ->> 'min_support' AS DOUBLE) * baskets - 1
    ), 0) END
    FROM dbmine_options, dbmine_size
)
