"""Queries, the sources that answer them, and recordings. It knows nothing of Airflow or of the rules."""
