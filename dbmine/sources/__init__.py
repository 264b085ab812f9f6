"""How a table, a query or a file holds baskets: shapes as SQL, bins and labels."""
