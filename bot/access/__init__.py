"""Who may read about which DAG, and who may change it."""
