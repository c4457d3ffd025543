"""Public messages, delivered at least once and updated in place."""
