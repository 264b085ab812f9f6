-- The columns of summary.sql, for a database with no index.
SELECT '' AS name, 0::BIGINT AS baskets, 0::BIGINT AS items, 0::BIGINT AS entries, 0::BIGINT AS skipped_rows,
    0::BIGINT AS bytes, '' AS source, '' AS shape, '' AS filter, NULL::TIMESTAMP AS built_at,
    '' AS database, '' AS schema, 0 AS format_version
WHERE false
