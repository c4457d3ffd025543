"""The logs of Airflow's scheduler, workers and DAG processor, as an optional source of evidence."""
