"""Sends requests to Airflow's REST API, and classifies failures."""
