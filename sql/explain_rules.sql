$create explain_rules("index", rules, filter := NULL, snapshot := false) AS TABLE
FROM query(dbmine_plan(to_json({
    'function': 'explain_rules', 'index': "index", 'rules': rules, 'filter': filter, 'snapshot': snapshot
})));
