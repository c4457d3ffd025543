"""Ways to log in to Airflow, and what a login may do."""
