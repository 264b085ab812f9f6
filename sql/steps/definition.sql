SELECT *, {'segments': hash(segments, baskets, items), $seals} AS seals, $hash_probe AS hash_probe
FROM (
    SELECT
        $version AS format_version,
        $source AS source,
        $shape AS shape,
        $reading AS reading,
        $filter::VARCHAR AS filter,
        $tables::VARCHAR[][] AS tables,
        $baskets::BIGINT AS baskets,
        count(*) AS items,
        coalesce(sum(count), 0)::BIGINT AS entries,
        $skipped_rows::BIGINT AS skipped_rows,
        coalesce(sum(bytes), 0)::BIGINT AS bytes,
        timezone('UTC', now()) AS built_at,
        $fingerprint::STRUCT(rows BIGINT, hash HUGEINT, types VARCHAR, hierarchy VARCHAR) AS fingerprint,
        $segments::STRUCT(segment INTEGER, baskets INTEGER, rows BIGINT, hash HUGEINT)[] AS segments,
        $quantile_bins AS quantile_bins
    FROM $items
)
