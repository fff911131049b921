"""Loopback servers: the blind rating page, and the files that the Dagster UI links to."""
