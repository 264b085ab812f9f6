-- Whether the options turn the guard on. 'auto' does so where no support is given.
(
    SELECT CASE coalesce(options ->> 'significance', $default::VARCHAR)
        WHEN 'auto' THEN coalesce(options ->> 'min_support', options ->> 'min_count') IS NULL
        ELSE coalesce(options ->> 'significance', $default::VARCHAR) IS NOT NULL
    END
    FROM dbmine_options
)
