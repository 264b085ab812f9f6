(
    SELECT 'The hierarchy has a cycle: ' || min(item)::VARCHAR || ' is its own ancestor. Remove that link or, if a group'
        || ' shares its name with an item, tell them apart, as in PARENT ''group: '' || category.'
    FROM dbmine_lineage
    WHERE item = ancestor
)
