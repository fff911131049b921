"""All of Dagster: the definitions, launching runs, and keeping its records true."""
