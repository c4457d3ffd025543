"""`eta`: when the data will be ready."""
