"""Old paths."""
