$create describe_rules(rules, names := NULL) AS TABLE
FROM query(dbmine_plan(to_json({'function': 'describe_rules', 'rules': rules, 'names': names})));
