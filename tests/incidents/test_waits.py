"""Alerts for triggered DAGs, futile retries, mapped tasks and factories."""

from datetime import timedelta

import pytest

from bot.airflow.model import Task
from bot.airflow.queries import GetLog
from tests.incidents.harness import BUG, OTHER_BUG, REFUSED, import_trace, traceback

NO_MODULE = traceback("ModuleNotFoundError: No module named 'churn_model'")
CHILD_FAILED = traceback("airflow.exceptions.AirflowException: child failed with failed states failed")
BY_OWNER = """
[[alerts.routes]]
owners = ["acme"]
channel = "C0ACME"
[[alerts.routes]]
owners = ["bolt"]
channel = "C0BOLT"
"""


def add_parent(airflow, dag_id, child, state):
    run = airflow.add_run(dag_id, state)
    fields = {"external_dag_id": child.dag_id, "triggers_a_run": True}
    log = f"Waiting for {child.dag_id} on {child.run_id} to become allowed state ['success'] ...\n"
    return airflow.add_task(run, "start", state, log=log + CHILD_FAILED * (state == "failed"), **fields)


def add_retrying(airflow, log, delay=timedelta(hours=1)):
    airflow.add_dag("churn", tasks=[Task(task_id="load", retries=5, retry_delay=delay)])
    return airflow.add_task(airflow.add_run("churn", "running"), "load", "up_for_retry", log=log, max_tries=5)


def add_factory(airflow):
    for name in ("acme", "bolt"):
        airflow.add_dag(f"export_{name}", file="factory.py", owners=(name,))


async def test_a_child_that_fails_its_parents_is_one_alert(start, airflow):
    bot = await start()
    child = airflow.add_failure("child", BUG)
    add_parent(airflow, "a_grandparent", add_parent(airflow, "a_parent", child, "failed"), "failed")
    await bot.polls()
    (alert,) = bot.alerts()
    assert "3 DAGs: the task's code raised an error" in alert
    assert "customer_id" in alert


async def test_a_parent_that_waits_for_a_paused_child_is_an_alert(start, airflow):
    bot = await start()
    airflow.add_dag("child", is_paused=True)
    add_parent(airflow, "parent", airflow.add_run("child", "queued", run_type="manual"), "running")
    await bot.passes(minutes=6)
    (alert,) = bot.alerts()
    assert "waits for child, which is paused" in alert


async def test_a_parent_that_waits_long_for_a_child_at_work_is_not_hung(start, airflow):
    bot = await start()
    child = airflow.add_run("child", "running", run_type="manual")
    airflow.add_task(child, "wait", "up_for_reschedule", operator="TimeSensor")
    add_parent(airflow, "parent", child, "running")
    await bot.passes(hours=8)
    assert bot.alerts() == []


async def test_deferred_tasks_with_no_triggerer_are_one_alert(start, airflow):
    bot = await start()
    airflow.never_started.add("triggerer")
    for dag_id in ("orders", "stock"):
        airflow.add_task(airflow.add_run(dag_id, "running"), "wait", "deferred")
    await bot.passes(minutes=6)
    (alert,) = bot.alerts()
    assert "no triggerer runs" in alert


async def test_a_futile_retry_is_an_alert_at_once_and_until_a_try_succeeds(start, airflow, clock):
    bot = await start()
    task = add_retrying(airflow, NO_MODULE)
    await bot.polls()
    (alert,) = bot.alerts()
    assert f"try it again at {task.end + timedelta(hours=1):%Y-%m-%d %H:%M}" in alert

    await bot.passes(hours=1)
    airflow.change(task, state="running", try_number=2, start=clock(), end=None)
    await bot.polls()
    assert "churn_model" in bot.alerts()[0]
    run = airflow.runs["churn", task.run_id]
    airflow.add_task(run, "load", "up_for_retry", log=NO_MODULE, try_number=2, max_tries=5)
    await bot.polls()
    (alert,) = bot.alerts()
    assert "4 tries are left" in alert

    bot.rerun(airflow.task_instances["churn", task.run_id, "load", -1])
    await bot.polls()
    (alert,) = bot.alerts()
    assert "recovered" in alert


@pytest.mark.parametrize(("log", "minutes", "logs_read"), [(REFUSED, 60, 1), (NO_MODULE, 1, 0)])
async def test_a_hopeful_or_quick_retry_is_no_alert(start, airflow, log, minutes, logs_read):
    bot = await start()
    task = add_retrying(airflow, log, timedelta(minutes=minutes))
    await bot.polls()
    await bot.polls()
    assert (bot.alerts(), airflow.count(GetLog)) == ([], logs_read)
    airflow.change(task, state="failed")
    await bot.polls()
    assert len(bot.alerts()) == 1


async def test_a_futile_error_that_a_retry_has_cured_before_is_no_alert(start, airflow, clock):
    bot = await start()
    add_retrying(airflow, BUG)
    airflow.add_task(airflow.add_run("churn", start=clock() - timedelta(days=1)), "load", try_number=2)
    await bot.passes(minutes=30)
    assert bot.alerts() == []


async def test_map_indexes_with_different_errors_each_get_their_alert(start, airflow):
    bot = await start()
    run = airflow.add_run("regions", "failed")
    for index, log in enumerate((BUG, BUG, REFUSED)):
        airflow.add_task(run, "load", "failed", log=log, map_index=index)
    await bot.polls()
    assert [("customer_id" in each, "warehouse" in each) for each in bot.alerts()] == [
        (True, False),
        (False, True),
    ]


@pytest.mark.parametrize(
    ("logs", "alerts"),
    [(("KeyError: 'acme_id'", "KeyError: 'bolt_id'"), 1), (("KeyError: 'price'", "KeyError: 'sku'"), 2)],
)
async def test_one_error_in_a_factorys_dags_is_one_alert(start, airflow, logs, alerts):
    add_factory(airflow)
    bot = await start()
    for name, error in zip(("acme", "bolt"), logs, strict=True):
        airflow.add_failure(f"export_{name}", traceback(error))
    await bot.polls()
    assert len(bot.alerts()) == alerts


async def test_each_owner_hears_of_a_factorys_error(start, airflow):
    add_factory(airflow)
    bot = await start(BY_OWNER)
    for name in ("acme", "bolt"):
        airflow.add_failure(f"export_{name}", OTHER_BUG)
    await bot.polls()
    assert ["Incident 1" in alert for name in ("C0ACME", "C0BOLT") for alert in bot.alerts(name)] == [
        True,
        True,
    ]


async def test_each_owner_hears_of_a_broken_factory(start, airflow):
    add_factory(airflow)
    bot = await start(BY_OWNER)
    airflow.break_file("factory.py", import_trace("factory.py", "NameError: name 'x' is not defined"))
    await bot.passes(minutes=5)
    for channel in ("C0ACME", "C0BOLT"):
        (alert,) = bot.alerts(channel)
        assert "It stops 2 DAGs: export_acme and export_bolt" in alert


async def test_a_dag_that_is_dropped_as_its_file_is_mended_has_vanished(start, airflow, clock):
    add_factory(airflow)
    bot = await start()
    airflow.break_file("factory.py", import_trace("factory.py", "NameError: name 'x' is not defined"))
    await bot.passes(minutes=5)
    dropped = airflow.dags["export_bolt"]
    airflow.mend_file("factory.py")
    airflow.put(dropped)
    await bot.passes(minutes=5)
    mended, vanished = bot.alerts()
    assert "fixed" in mended
    assert "export_bolt: factory.py no longer defines it" in vanished


@pytest.mark.parametrize("is_paused", [True, False])
async def test_a_parent_that_waits_for_its_paused_sub_dag_raises_an_alert(bot, airflow, clock, is_paused):
    airflow.add_dag("orders.section", is_paused=is_paused)
    parent = airflow.add_run("orders", "running", start=clock())
    airflow.add_task(parent, "section", "running", operator="SubDagOperator")
    child = airflow.add_run("orders.section", "running", start=clock(), logical_date=parent.logical_date)
    airflow.add_task(child, "load", "none" if is_paused else "running")
    await bot.passes(steps=8, minutes=12)
    waits = ["orders: section waits for orders.section, which is paused" in each for each in bot.alerts()]
    assert waits == ([True] if is_paused else [])
