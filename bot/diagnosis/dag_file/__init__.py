"""Reads a DAG's file and its import errors. The file is never executed."""
