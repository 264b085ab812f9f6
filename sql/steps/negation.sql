-- The columns of a rule that may be negated. `form` counts 1 for a negated consequent and 2 for a negated antecedent.
form & 2 > 0 AS antecedent_negated,
form & 1 > 0 AS consequent_negated,
CASE form
    WHEN 0 THEN count
    WHEN 1 THEN antecedent_count - count
    WHEN 2 THEN consequent_count - count
    ELSE baskets - antecedent_count - consequent_count + count
END AS joint_count,
(
    CASE WHEN form & 2 > 0 THEN baskets - antecedent_count ELSE antecedent_count END
    * CASE WHEN form & 1 > 0 THEN baskets - consequent_count ELSE consequent_count END
)::DOUBLE / baskets AS expected_count
