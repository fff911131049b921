"""Measure how omni-modal models understand and answer Korean emotion."""
