"""Changes to Airflow: previewed, confirmed, applied at most once, verified and audited."""
