"""One Airflow DAG for each customer."""

from waits_kit import BY_HAND, DAG, transform

for customer in ("acme", "bolt", "cora"):
    with DAG(f"waits_for_{customer}", default_args={"owner": customer}, **BY_HAND):
        transform()
