"""Queries, their answers and recordings of them. Each source of evidence plugs in here."""
