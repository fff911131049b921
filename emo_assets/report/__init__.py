"""A static report, made from results.duckdb."""
