"""Results for people and other programs: files, PMML, the report, and rules in words."""
