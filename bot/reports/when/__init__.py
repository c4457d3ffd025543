"""`when`: the next runs of a DAG."""
