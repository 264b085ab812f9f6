-- DuckDB takes unnested rows for few, and would hold them all in a join's hash table. This part of a union has no rows
-- but a large estimate, which keeps them streaming.
UNION ALL (SELECT 0, range FROM range(1_000_000_000_000) LIMIT (SELECT 0))
