"""What runs in a model's own Python environment. This folder goes on its PYTHONPATH."""
