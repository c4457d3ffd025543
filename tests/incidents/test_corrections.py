"""An alert that went out before its log could be read is corrected once it can."""

import pytest

from bot.airflow.model import TaskLog
from bot.airflow.queries import GetLog, Unreadable
from tests.incidents.harness import ALERTS, BUG, REFUSED, traceback

STARTED = "[2026-03-02T10:00:00.000+0000] {job.py:4} INFO - connecting\n"
NOT_FOUND = "*** No logs found on s3 for ti=<TaskInstance: orders.load monday [failed]>\n"
FAILED_READ = Unreadable("failed", "Airflow answered HTTP 500")
WRONG_PASSWORD = traceback('psycopg2.OperationalError: FATAL:  password authentication failed for user "etl"')
PLATFORM = '[[alerts.routes]]\ncauses = ["auth-failure"]\nchannel = "{}"\nmention = ["U0PLATFORM"]\n'


def arrives(airflow, task, log):
    airflow.logs[task.dag_id, task.run_id, task.task_id, task.map_index, task.try_number] = log


async def fails_late(shift, dag_id="orders", first=STARTED):
    task = shift.airflow.add_failure(dag_id, first)
    await shift.callback(task)
    return task


@pytest.mark.parametrize(
    "first", ["", STARTED, NOT_FOUND, FAILED_READ, TaskLog(text=STARTED, complete=False)]
)
@pytest.mark.parametrize("minutes", [0, 12])
async def test_the_alert_is_corrected_in_place(shift, airflow, first, minutes):
    task = await fails_late(shift, first=first)
    assert "password" not in shift.alerts()[0]
    await shift.passes(minutes=minutes)
    arrives(airflow, task, WRONG_PASSWORD)
    await shift.passes(minutes=1 + minutes)

    (post,), (alert,) = shift.posts(), shift.alerts()
    assert "password authentication failed" in alert
    assert "corrected the alert" in shift.thread(post)[-1]
    reads = airflow.count(GetLog)
    await shift.passes(hours=2)
    assert airflow.count(GetLog) == reads


async def test_a_log_that_never_arrives_is_given_up_on_quietly(shift, airflow):
    await fails_late(shift, first=FAILED_READ)
    await shift.passes(steps=30, hours=5)
    assert 3 <= airflow.count(GetLog) <= 10
    assert len(shift.chat.sent) == 1


async def test_a_restart_does_not_forget_it(shift, start, airflow):
    arrives(airflow, await fails_late(shift), BUG)
    shift = await start()
    await shift.polls()
    assert "KeyError" in shift.alerts()[0]


@pytest.mark.parametrize("channel", ["C0PLATFORM", ALERTS])
async def test_the_route_of_the_real_cause_hears_of_it(start, airflow, channel):
    shift = await start(PLATFORM.format(channel))
    arrives(airflow, await fails_late(shift), WRONG_PASSWORD)
    await shift.polls()
    (post,) = shift.posts(channel)
    notified = shift.thread(post) if channel == ALERTS else shift.alerts(channel)
    assert "U0PLATFORM" in notified[-1]
    assert all("password authentication failed" in each for each in shift.alerts())


async def test_failures_that_turn_out_to_share_a_cause_become_one_incident(shift, airflow):
    for dag_id in ("orders", "refunds"):
        arrives(airflow, await fails_late(shift, dag_id), REFUSED)
    await shift.polls()
    kept, moved = sorted(shift.alerts(), key=lambda alert: "moved to" in alert)
    assert "2 DAGs" in kept
    assert "moved to incident" in moved
    assert "recovered" not in moved + kept


async def test_a_repeat_with_a_late_log_makes_no_new_alert(shift, airflow):
    for _ in range(3):
        arrives(airflow, await fails_late(shift), BUG)
        await shift.passes(minutes=2)
    (alert,) = shift.alerts()
    assert "3 runs have failed" in alert
    assert "presumed" not in alert


async def test_what_looked_like_a_repeat_gets_its_own_alert(shift, airflow):
    await fails_late(shift, first=BUG)
    await shift.passes(minutes=2)
    arrives(airflow, await fails_late(shift), WRONG_PASSWORD)
    await shift.polls()
    first, second = shift.alerts()
    assert ("KeyError" in first, "2 runs" in first, "password" in second) == (True, False, True)


async def test_map_indexes_follow_the_one_that_was_read(shift, airflow):
    run = airflow.add_run("orders", "failed")
    tasks = [airflow.add_task(run, "load", "failed", log=STARTED, map_index=index) for index in range(5)]
    await shift.callback(tasks[0])
    for task in tasks:
        arrives(airflow, task, BUG)
    await shift.polls()
    (post,), (alert,) = shift.posts(), shift.alerts()
    assert ("KeyError" in alert, "5 map indexes" in alert) == (True, True)
    assert "unknown" not in "".join(shift.thread(post))


async def test_a_cause_that_is_expected_closes_the_alert(shift, airflow):
    airflow.add_dag("orders", tags=("dagmedic:expect:code-error",))
    arrives(airflow, await fails_late(shift), BUG)
    await shift.polls()
    (alert,) = shift.alerts()
    assert "needs no alert" in alert


async def test_a_failure_silenced_as_unknown_alerts_once_its_cause_is_known(start, airflow):
    shift = await start('[[alerts.routes]]\ncauses = ["unknown"]\nmode = "off"')
    arrives(airflow, await fails_late(shift), BUG)
    assert not shift.alerts()
    await shift.polls()
    assert "KeyError" in shift.alerts()[0]


async def test_an_alert_that_is_over_is_not_reopened(shift, airflow):
    task = await fails_late(shift)
    await shift.click(shift.posts()[0], "Resolve")
    said = len(shift.chat.sent)
    arrives(airflow, task, BUG)
    await shift.polls()
    assert ("resolved by" in shift.alerts()[0], "code tripped" in shift.alerts()[0]) == (True, True)
    assert len(shift.chat.sent) == said
