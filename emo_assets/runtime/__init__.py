"""Dagster at run time: its instance, launching runs, and keeping its records true."""
