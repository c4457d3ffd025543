"""Airflow DAGs with mapped tasks, retries, and runs that need their own input."""

from datetime import timedelta

from waits_kit import BY_HAND, DAG, PATIENTLY, BashOperator, get_current_context, task, task_group

HOURLY = {"retries": 5, "retry_delay": timedelta(hours=1)}


@task(map_index_template="{{ region }}")
def load(region):
    get_current_context()["region"] = region
    if region in ("emea", "latam"):
        print({"order": 1001}["currency"])
    if region == "apac":
        raise PermissionError(13, "Permission denied", "/data/apac/orders.csv")


with DAG("waits_mixed", **BY_HAND):
    # One at a time, since the index that fails first leads the answer.
    load.override(max_active_tis_per_dag=1).expand(region=["emea", "us", "apac", "latam"])

with DAG("waits_mapped_well", **BY_HAND):
    load.expand(region=["us"])

with DAG("waits_group", **BY_HAND):

    @task
    def parse(amount):
        return int(amount)

    @task_group
    def each_file(amount):
        load(parse(amount))

    each_file.expand(amount=["12", "n/a"])

with DAG("waits_oversized", **BY_HAND):

    @task
    def list_regions():
        return list(range(1500))

    load.expand(region=list_regions())

with DAG("waits_futile", **BY_HAND):

    @task(**HOURLY)
    def score():
        import churn_model  # noqa: F401

    score()

with DAG("waits_hopeful", **BY_HAND):

    @task(**HOURLY)
    def fetch():
        raise ConnectionRefusedError(111, "Connection refused")

    fetch()

with DAG("waits_conf", **BY_HAND):

    @task
    def export(dag_run=None):
        print(dag_run.conf["customer"])

    export()

with DAG("waits_conf_template", **BY_HAND):
    BashOperator(task_id="export", bash_command="echo {{ dag_run.conf['customer'] }}")

with DAG("waits_dateless", **BY_HAND):
    BashOperator(task_id="export", bash_command="echo {{ ds }}")

for name in ("noted", "noted_task"):
    with DAG(f"waits_{name}", **BY_HAND):

        @task.sensor(**PATIENTLY)
        def wait():
            return False

        wait()
