"""Finds what is wrong in Airflow, has it diagnosed, and files it as alerts.

A failure goes from `callbacks` or `poll` to the queue in `failures`, then to `triage`. Anything else that
`poll` or `dag_scan` notices is kept in `candidates`, and `evaluator` runs `checks` on it.
"""
