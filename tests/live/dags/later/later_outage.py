"""Two DAGs that lose one service, one that only reads from it, and one whose retry policy gives up."""

from datetime import UTC, datetime
from pathlib import Path

try:
    from airflow.sdk import DAG, task
except ImportError:
    from airflow import DAG
    from airflow.decorators import task

USUAL = {"schedule": None, "start_date": datetime(2025, 1, 1, tzinfo=UTC)}


def query():
    print("Connecting to postgresql://ledger-db.internal:5432/sales")
    if not Path(__file__).with_name("later_is_up.txt").exists():
        raise OSError('connection to server at "ledger-db.internal", port 5432 failed: Connection refused')


for name in ("orders", "refunds", "bystander"):
    with DAG(f"later_{name}", **USUAL):
        task(query, task_id=f"load_{name}")()

try:
    from airflow.sdk.definitions.retry_policy import ExceptionRetryPolicy, RetryAction, RetryRule
except ImportError:
    pass
else:
    rule = RetryRule(exception=OSError, action=RetryAction.FAIL, reason='the "ledger" is never retried')
    with DAG("later_ruled", **USUAL):
        task(query, retries=3, retry_policy=ExceptionRetryPolicy(rules=[rule]))()
