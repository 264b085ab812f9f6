-- A rule as text that cannot be read as its opposite. A negated side means "not all of these".
CASE WHEN $not_x THEN CASE len(antecedent) WHEN 1 THEN 'not ' ELSE 'not all of ' END ELSE '' END
|| array_to_string(antecedent, ' + ')
|| CASE WHEN $apart THEN ' apart from ' ELSE ' => ' END
|| CASE WHEN $not_y THEN CASE len(consequent) WHEN 1 THEN 'not ' ELSE 'not all of ' END ELSE '' END
|| array_to_string(consequent, ' + ')
