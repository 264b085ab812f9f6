-- A list of item numbers as the source's values. DuckDB settles the CASE as it binds; each branch is the faster for its types.
CASE
    WHEN typeof(dbmine_names) = 'VARCHAR[]' THEN list_select(dbmine_names, $name)
    ELSE list_transform($name, lambda number: dbmine_names[number])
END AS $name
