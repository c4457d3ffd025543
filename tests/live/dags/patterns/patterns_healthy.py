"""Airflow DAGs that may look odd, and work as they were meant to."""

from datetime import UTC, datetime

import pendulum
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import task
from airflow.timetables.events import EventsTimetable
from airflow.timetables.trigger import MultipleCronTriggerTimetable
from patterns_kit import DAY, START, fails, marker, pipeline, until_tomorrow, works

with pipeline("good_child"):
    works("load")

with pipeline("deferred_parent"):
    TriggerDagRunOperator(
        task_id="start",
        trigger_dag_id="patterns_good_child",
        wait_for_completion=True,
        deferrable=True,
        poke_interval=5,
    )

with pipeline("campaign_over", schedule="@daily", end_date=START + DAY, catchup=True):
    marker("load")

with pipeline(
    "leap_day", schedule="0 0 29 2 *", start_date=datetime(datetime.now(UTC).year + 1, 1, 1, tzinfo=UTC)
):
    marker("load")

with pipeline(
    "listed_dates", schedule=EventsTimetable([pendulum.datetime(y, 3, 1) for y in (2025, 2099)]), catchup=True
):
    marker("load")

with pipeline(
    "two_crons", schedule=MultipleCronTriggerTimetable("0 9 * * 1-5", "30 11 * * 6", timezone="Asia/Tokyo")
):
    marker("load")

with pipeline("no_files_today"):
    files = task(task_id="list_files")(lambda: [])()  # noqa: PIE807 - Airflow needs a function
    loads = task(task_id="load")(lambda name: print(name)).expand(name=files)
    loads >> works("report", trigger_rule="none_failed")

with pipeline("one_at_a_time"):
    BashOperator.partial(task_id="load", max_active_tis_per_dag=1).expand(bash_command=["sleep 3000"] * 3)

with pipeline("waits_for_its_time"):
    until_tomorrow() >> works("load")

with pipeline("cleared"):
    fails("load") >> marker("publish")

with pipeline("marked_skipped"):
    fails("enrich") >> works("publish", trigger_rule="none_failed")

with pipeline("quiet_day"):
    choose = task.branch(task_id="choose")(lambda: None)()
    choose >> [works("load_eu"), works("load_us")] >> works("say_nothing_came", trigger_rule="all_skipped")

with pipeline("cluster_not_needed"):
    choose = task.branch(task_id="choose")(lambda: "small_load")()
    create, delete = works("create_cluster"), works("delete_cluster")
    choose >> [works("small_load"), create]
    create >> works("big_load") >> delete.as_teardown(setups=create)
