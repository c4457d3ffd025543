"""A search that stops at its limit never reads as a whole one."""

from bot.diagnosis.rules.hung import MOST_TASKS_CHECKED
from bot.diagnosis.rules.sensors import MOST_SENSORS_FOLLOWED
from tests.diagnosis.scenery import HOUR, MINUTE, NOW, Scenery, log


def with_long_tasks(busy):
    """Tasks that still log, and a hung one that has run for less time than any of them."""
    airflow = Scenery()
    names = [f"busy_{number}" for number in range(busy)]
    airflow.add_dag("orders", tasks=["load", *names])
    airflow.add_history("orders", "success", "success", "success")
    run = airflow.add_run("orders", "running", took=55 * MINUTE)
    for name in names:
        airflow.add_task(run, name, "running", log=log("Busy"))
    airflow.add_task(run, "load", "running", start=NOW - 40 * MINUTE, log=log("Busy", at=NOW - 39 * MINUTE))
    return airflow


def with_sensors(healthy):
    """Sensors whose DAG is on its way, and a last one whose DAG does not exist."""
    airflow = Scenery()
    awaited = {f"a_{number}": "source" for number in range(healthy)} | {"z": "removed"}
    airflow.add_dag("source", tasks=["load"])
    airflow.add_waiting("source", "load", "running", MINUTE / 2, log=log("Busy"))
    airflow.add_dag("report", tasks=list(awaited))
    run = airflow.add_run("report", "running", took=HOUR)
    for name, dag_id in awaited.items():
        fields = {"operator": "ExternalTaskSensor", "external_dag_id": dag_id}
        airflow.add_task(run, name, "up_for_reschedule", log=log("Poking"), **fields)
    return airflow


async def test_a_hung_task_is_found_behind_several_longer_ones():
    diagnosis = await with_long_tasks(MOST_TASKS_CHECKED - 1).why("orders")
    assert ([each.cause for each in diagnosis.findings], diagnosis.not_checked) == (["hung-task"], ())


async def test_running_tasks_past_the_limit_are_listed_as_not_checked():
    diagnosis = await with_long_tasks(MOST_TASKS_CHECKED).why("orders")
    assert diagnosis.not_checked == ("1 more running task, so a hung one may be missed",)
    assert str(diagnosis.all_clear).startswith("In the part that was read")


async def test_a_hopeless_sensor_is_found_behind_several_healthy_ones():
    diagnosis = await with_sensors(MOST_SENSORS_FOLLOWED - 1).why("report")
    assert [each.cause for each in diagnosis.findings] == ["waits-for-missing-run"]
    assert diagnosis.not_checked == ()


async def test_sensors_past_the_limit_are_listed_as_not_checked():
    diagnosis = await with_sensors(MOST_SENSORS_FOLLOWED).why("report")
    assert diagnosis.not_checked == ("1 more waiting sensor, so a wait that cannot end may be missed",)
    assert str(diagnosis.all_clear).startswith("In the part that was read")
