"""The study as Dagster sees it. The store is the truth; this is the view."""
