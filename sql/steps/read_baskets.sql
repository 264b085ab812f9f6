-- DuckDB reads the bytes, so its rules on file access, globs and remote storage all apply.
SELECT unnest(dbmine_split_baskets($token, $how, $paths, files), max_depth := 2)
FROM (SELECT list({'name': filename, 'content': content} ORDER BY filename ASC) AS files FROM read_blob($paths))
