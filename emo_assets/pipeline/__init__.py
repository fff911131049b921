"""The stages of a study, running them, and saying where they stand."""
