"""What each judge made of each pair of replies."""
