-- mine_rules and its siblings; each miner's declaration lists its options.
-- The arguments that decide the query's form go to the planner, which runs as DuckDB binds the query.
-- The options are ordinary values, so they may be subqueries or columns of an outer query.
$create $function(
    source, basket := NULL, item := NULL, items := NULL, columns := NULL, flags := NULL, missing := NULL,
    shape := NULL, filter := NULL, per := NULL, context := NULL, $parameters, customer := NULL, given := NULL
) AS TABLE
WITH dbmine_options AS (SELECT $options AS options)
FROM query(dbmine_plan(to_json({
    'function': 'mine', 'miner': $miner, 'source': source, 'basket': basket, 'item': item, 'items': items,
    'columns': columns, 'flags': flags, 'missing': missing, 'shape': shape, 'filter': filter, 'per': per,
    'context': context, 'customer': customer, 'given': given, 'snapshot': snapshot
})));
