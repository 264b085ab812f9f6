"""The SQL macros, and under steps/ the queries that they expand to. dbmine.sqltext.template fills in each $part."""
