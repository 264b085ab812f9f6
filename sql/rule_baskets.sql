$create rule_baskets("index", rules, snapshot := false, filter := NULL, per := NULL) AS TABLE
FROM query(dbmine_plan(to_json({
    'function': 'rule_baskets', 'index': "index", 'rules': rules, 'filter': filter, 'per': per, 'snapshot': snapshot
})));
