"""Airflow 2 and 3 behind one model. Differences between versions end in this package."""

UNMAPPED = -1  # the map index of a task that is not mapped; here, so that `explain` need not load the model
