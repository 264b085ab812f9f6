-- A value stands for its own item and for each of that item's ancestors.
FROM dbmine_leaves
UNION ALL BY NAME
SELECT dbmine_value, count, ancestor AS item
FROM dbmine_leaves AS leaf JOIN dbmine_lineage AS lineage ON lineage.item = cast_to_type(leaf.item, lineage.item)
