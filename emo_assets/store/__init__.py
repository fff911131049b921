"""What is kept on disk: the journal of calls, its files, and the DuckDB built from them."""
