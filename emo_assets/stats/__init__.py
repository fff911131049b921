"""What SQL cannot say well: intervals, model fits and adjusted tests."""
