$create index_items("index", snapshot := false) AS TABLE
FROM query(dbmine_plan(to_json({'function': 'index_items', 'index': "index", 'snapshot': snapshot})));
