"""The study as plain functions: what is to be done, doing it, and publishing it."""
