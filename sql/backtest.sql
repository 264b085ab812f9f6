$create backtest("index", rules, filter := NULL, k := 5, rank_by := 'confidence', per := NULL, snapshot := false) AS TABLE
FROM query(dbmine_plan(to_json({
    'function': 'backtest', 'index': "index", 'rules': rules, 'filter': filter, 'k': k, 'rank_by': rank_by, 'per': per,
    'snapshot': snapshot
})));
