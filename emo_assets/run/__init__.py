"""Working on a whole study: its grid of cells, settling it, and saying where it stands."""
