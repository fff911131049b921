"""From the grid's cells to the tables in DuckDB."""
