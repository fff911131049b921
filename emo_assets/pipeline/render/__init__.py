"""Turns a dialogue into what a model is shown."""
