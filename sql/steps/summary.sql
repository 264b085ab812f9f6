SELECT $name AS name, baskets, items, entries, skipped_rows, bytes, source, shape, filter, built_at,
    $database AS database, $schema AS schema, format_version
FROM $definition
