"""Retries all the runs of a grouped incident."""
