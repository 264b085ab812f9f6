$create bought_together("index", k := 5, rank_by := 'confidence', filter := NULL, snapshot := false) AS TABLE
FROM query(dbmine_plan(to_json({
    'function': 'bought_together', 'index': "index", 'k': k, 'rank_by': rank_by, 'filter': filter, 'snapshot': snapshot
})));
