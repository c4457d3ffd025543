"""Sends requests to Airflow's REST API, and sorts out what went wrong."""
