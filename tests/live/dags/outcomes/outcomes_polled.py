"""Airflow DAGs whose trouble only the poll finds."""

from datetime import timedelta

from outcomes_kit import AirflowSkipException, marker, pipeline, task, works

with pipeline("skipped_index"):

    @task
    def load(region):
        if region == "west":
            raise AirflowSkipException("No sales there today")

    load.expand(region=["east", "west"]) >> works("publish")

with pipeline("switched_off", schedule=timedelta(seconds=45), catchup=False):
    marker("load")
