"""Numbers on stimuli and replies."""
