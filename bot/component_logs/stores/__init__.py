"""One thin adapter for each place where teams keep those logs."""
