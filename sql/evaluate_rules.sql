$create evaluate_rules("index", rules, filter := NULL, per := NULL, snapshot := false) AS TABLE
FROM query(dbmine_plan(to_json({
    'function': 'evaluate_rules', 'index': "index", 'rules': rules, 'filter': filter, 'per': per, 'snapshot': snapshot
})));
