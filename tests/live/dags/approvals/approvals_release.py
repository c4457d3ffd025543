from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.hitl import ApprovalOperator
from airflow.sdk import DAG

with DAG("approvals_release", is_paused_upon_creation=False):
    ApprovalOperator(task_id="sign_off", subject="Publish the March ledger?") >> EmptyOperator(
        task_id="publish"
    )
