"""What each model made of each stimulus."""
