$create read_baskets(path, separator := NULL, encoding := 'utf-8', header := false) AS TABLE
FROM query(dbmine_plan(to_json({
    'function': 'read_baskets', 'path': path, 'separator': separator, 'encoding': encoding, 'header': header
})));
