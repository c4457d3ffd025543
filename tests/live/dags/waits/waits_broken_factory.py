"""One Airflow DAG for each shop."""

from waits_kit import BY_HAND, DAG, EmptyOperator

for shop in ("east", "west", "closed"):
    with DAG(f"waits_shop_{shop}", default_args={"owner": shop}, **BY_HAND):
        EmptyOperator(task_id="load")
