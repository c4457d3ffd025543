"""The questions that any front end can ask, answered as values."""
