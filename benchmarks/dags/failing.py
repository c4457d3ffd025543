"""The DAGs whose tasks really run, and fail."""

from string import ascii_lowercase

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, chain, task


@task
def load(word, dag_run=None):
    if dag_run.conf.get("source") != "old":
        # With the same words, one file's DAGs would share an alert.
        raise KeyError(f"region_of_{dag_run.dag_id}_{word}")


@task
def share(parts):
    return 1 / parts


for number in range(26):
    with DAG(f"failing_{number:02}", schedule=None):
        chain(
            EmptyOperator(task_id="extract"),
            load(ascii_lowercase[number] * 3),
            EmptyOperator(task_id="publish"),
        )

with DAG("mapped", schedule=None):
    share.expand(parts=[0, 1])
