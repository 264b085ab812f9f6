-- Each item that a rule mentions: side 0 is the antecedent. Its id is 0 if the index lacks it, as it does NULL.
SELECT rule, side, coalesce(id, 0) AS id
FROM ($mentions) AS given
LEFT JOIN $items AS known ON known.item = $given_as_known
