-- A side's items as text. One that could be read as two, or as part of the rule's wording, is quoted.
coalesce(nullif(array_to_string(list_transform($side, lambda dbmine_item: CASE
    WHEN regexp_matches(dbmine_item::VARCHAR, ' \+ | => | apart from |^not ') THEN '"' || dbmine_item::VARCHAR || '"'
    ELSE dbmine_item::VARCHAR
END), ' + '), ''), 'anything')
