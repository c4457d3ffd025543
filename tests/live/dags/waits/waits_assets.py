"""Airflow DAGs that are scheduled on assets."""

from contextlib import suppress

from waits_kit import BY_HAND, DAG, START, Asset, AssetAlias, EmptyOperator, load, task, transform

MANUAL, ORDERS, RATES = (Asset(f"s3://waits/{name}") for name in ("manual", "orders", "rates"))
EXPORTS = AssetAlias("waits-exports")


def consumer(name, schedule):
    with DAG(f"waits_{name}", schedule=schedule, start_date=START, catchup=False):
        EmptyOperator(task_id="refresh")


with DAG("waits_orders", **BY_HAND):
    load.override(outlets=[ORDERS])()

with DAG("waits_rates", **BY_HAND):
    transform.override(outlets=[RATES])()

with DAG("waits_exporter", **BY_HAND):

    @task(outlets=[EXPORTS])
    def export(outlet_events=None):
        outlet_events[EXPORTS].add(Asset("s3://waits/export"))

    export()

consumer("either", MANUAL | (ORDERS & RATES))
consumer("any", ORDERS | RATES)
consumer("misspelt", [Asset("s3://waits/Orders")])
consumer("alias", EXPORTS)
consumer("unused_alias", AssetAlias("waits-imports"))

with suppress(ImportError):  # from 3.2
    from airflow.sdk import PartitionedAssetTimetable

    SALES, COSTS = Asset("s3://waits/sales"), Asset("s3://waits/costs")
    consumer("partitions", PartitionedAssetTimetable(assets=SALES & COSTS))
    consumer("partitions_met", PartitionedAssetTimetable(assets=SALES))
    consumer("by_name", Asset.ref(name=ORDERS.name) & Asset.ref(name=RATES.name))
