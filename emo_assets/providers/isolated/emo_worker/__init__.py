"""A model in a process of its own.

It imports nothing from emo_assets, and runs on Python 3.10 with only the model's own packages.
"""
