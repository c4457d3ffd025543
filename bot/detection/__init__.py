"""Finds trouble through callbacks, the poll and the DAG scan, and has it diagnosed."""
