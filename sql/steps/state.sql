-- What a UDF must know before it trusts an index. The aggregate gives a row even if the definition is empty.
(
    SELECT first({
        'name': $name, 'version': format_version, 'baskets': baskets, 'items': items,
        'segments': list_transform(segments, lambda part: [part.segment, part.baskets]),
        'intact': hash_probe != $hash_probe OR ($intact),
        'fresh': $fresh,
        'checks': $checks::VARCHAR[],
        'contents': CASE WHEN hash_probe = $hash_probe THEN seals::VARCHAR || stored.fingerprint::VARCHAR END
    }) AS state
    FROM $tables
)
