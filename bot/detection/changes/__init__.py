"""Keeps copies of DAG files, and follows up failures whose code or connection has changed."""
