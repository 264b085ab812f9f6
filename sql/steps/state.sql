-- What a UDF must know before it trusts an index.
(
    SELECT {
        'name': $name, 'version': format_version, 'baskets': baskets, 'items': items,
        'segments': list_transform(segments, lambda part: [part.segment, part.baskets]),
        'intact': hash_probe != $hash_probe OR ($intact),
        'fresh': $fresh
    }
    FROM $definition
    LIMIT 1
)
