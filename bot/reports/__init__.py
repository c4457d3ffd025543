"""The questions besides `why`: when a DAG runs, when its data is ready, what is wrong, and what will be."""
