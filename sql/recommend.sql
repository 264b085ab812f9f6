$create recommend(rules, carts, k := 5, rank_by := 'confidence', per := NULL, "index" := NULL, snapshot := false) AS TABLE
WITH dbmine_options AS (SELECT to_json({'k': k}) AS options)
FROM query(dbmine_plan(to_json({
    'function': 'recommend', 'rules': rules, 'carts': carts, 'rank_by': rank_by, 'per': per, 'index': "index",
    'snapshot': snapshot
})));
