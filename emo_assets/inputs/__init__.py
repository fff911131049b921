"""Readers of the files that users bring: pools, KoED and verdicts."""
