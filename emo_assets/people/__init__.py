"""Ratings by people: the page, its packets, and the votes."""
