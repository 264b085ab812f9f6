-- Each item of the hierarchy with each of its ancestors. UNION makes the recursion end on a cycle too.
WITH dbmine_edges AS (
    SELECT child, parent FROM $hierarchy WHERE child IS NOT NULL AND parent IS NOT NULL
    -- These add no rows. They give children, parents and items one type.
    UNION SELECT parent, child FROM $hierarchy WHERE false
    UNION SELECT item, item FROM dbmine_leaves WHERE false
)
FROM (
    WITH RECURSIVE dbmine_closure AS (
        SELECT child AS item, parent AS ancestor FROM dbmine_edges
        UNION
        SELECT item, parent FROM dbmine_closure JOIN dbmine_edges ON child = ancestor
    )
    FROM dbmine_closure
)
