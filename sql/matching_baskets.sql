$create matching_baskets("index", items, snapshot := false) AS TABLE
WITH dbmine_itemset AS (SELECT items AS dbmine_items)
FROM query(dbmine_plan(to_json({'function': 'matching_baskets', 'index': "index", 'snapshot': snapshot})));
