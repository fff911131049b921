"""A study in one zip file, from which anyone can rebuild its tables."""
