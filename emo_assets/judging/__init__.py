"""Reads labels and verdicts out of replies, and builds what a judge is asked."""
