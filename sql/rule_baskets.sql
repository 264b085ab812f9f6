$create rule_baskets("index", rules, snapshot := false) AS TABLE
FROM query(dbmine_plan(to_json({'function': 'rule_baskets', 'index': "index", 'rules': rules, 'snapshot': snapshot})));
