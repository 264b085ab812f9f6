-- A wide table's cells, each column in its own type if that is a plain number, and otherwise as text.
-- A CASE would need one type for both, but a struct's field is chosen as the query is bound.
SELECT dbmine_position, struct_extract(
    {
        'plain': COLUMNS(* EXCLUDE dbmine_position),
        'text': CASE
            WHEN regexp_full_match(typeof(COLUMNS(* EXCLUDE dbmine_position)), '$plain') THEN NULL
            ELSE COLUMNS(* EXCLUDE dbmine_position)::VARCHAR
        END
    },
    CASE WHEN regexp_full_match(typeof(COLUMNS(* EXCLUDE dbmine_position)), '$plain') THEN 'plain' ELSE 'text' END
)
FROM (SELECT dbmine_position, unnest(dbmine_value) FROM $rows)
