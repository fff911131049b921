"""Results that were made elsewhere, taken into the store."""
