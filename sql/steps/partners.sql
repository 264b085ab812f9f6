SELECT [own.item] AS antecedent, [other.item] AS consequent, place AS rank, score, joint AS count,
    ['item', 'parent', 'best sellers'][basis + 1] AS basis
FROM dbmine_found AS found
JOIN dbmine_wanted AS own ON own.id = found.id
JOIN dbmine_wanted AS other ON other.id = found.partner
ORDER BY found.id ASC, place ASC
