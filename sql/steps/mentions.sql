-- Each item that a rule mentions: side 0 is the antecedent. Its id is 0 if the index lacks it.
SELECT rule, side, coalesce(id, 0) AS id
FROM ($mentions) AS mention
LEFT JOIN $items AS known ON known.item = TRY(cast_to_type(mention.item, known.item))
WHERE mention.item IS NOT NULL
