"""`check`: trouble that a DAG does not have yet."""
