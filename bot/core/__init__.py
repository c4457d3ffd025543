"""Time, errors, text, masking, logging and metrics, which every other package uses."""
