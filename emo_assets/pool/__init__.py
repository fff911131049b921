"""Reads the files that hold dialogues."""
