"""The Airflow deployments that the bot looks after, and finding a DAG in them."""
