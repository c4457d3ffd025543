"""Groups alerts into incidents, routes them, and keeps their state until they are over."""
