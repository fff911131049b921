"""DuckDB: the lineage of the SQL files, building the database, and reading it."""
