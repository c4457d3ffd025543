"""An alert that went out before its log could be read is corrected once it can."""

import pytest

from bot.airflow.model import TaskLog
from bot.airflow.queries import GetLog
from bot.evidence.query import Unreadable
from tests.incidents.harness import ALERTS, BUG, REFUSED, traceback

STARTED = "[2026-03-02T10:00:00.000+0000] {job.py:4} INFO - connecting\n"
NOT_FOUND = "*** No logs found on s3 for ti=<TaskInstance: orders.load monday [failed]>\n"
FAILED_READ = Unreadable("failed", "Airflow answered HTTP 500")
WRONG_PASSWORD = traceback('psycopg2.OperationalError: FATAL:  password authentication failed for user "etl"')
PLATFORM = '[[alerts.routes]]\ncauses = ["auth-failure"]\nchannel = "{}"\nmention = ["U0PLATFORM"]\n'


def arrives(airflow, task, log):
    airflow.logs[task.dag_id, task.run_id, task.task_id, task.map_index, task.try_number] = log


async def fails_late(bot, dag_id="orders", first=STARTED):
    task = bot.airflow.add_failure(dag_id, first)
    await bot.callback(task)
    return task


@pytest.mark.parametrize(
    "first", ["", STARTED, NOT_FOUND, FAILED_READ, TaskLog(text=STARTED, complete=False)]
)
@pytest.mark.parametrize("minutes", [0, 12])
async def test_the_alert_is_corrected_in_place(bot, airflow, first, minutes):
    task = await fails_late(bot, first=first)
    assert "password" not in bot.alerts()[0]
    await bot.passes(minutes=minutes)
    arrives(airflow, task, WRONG_PASSWORD)
    await bot.passes(minutes=1 + minutes)

    (post,), (alert,) = bot.posts(), bot.alerts()
    assert "password authentication failed" in alert
    assert "corrected the alert" in bot.thread(post)[-1]
    reads = airflow.count(GetLog)
    await bot.passes(hours=2)
    assert airflow.count(GetLog) == reads


async def test_a_log_that_never_arrives_is_given_up_on_quietly(bot, airflow):
    await fails_late(bot, first=FAILED_READ)
    await bot.passes(steps=30, hours=5)
    assert 3 <= airflow.count(GetLog) <= 10
    assert len(bot.chat.sent) == 1


async def test_a_restart_does_not_forget_it(bot, start, airflow):
    arrives(airflow, await fails_late(bot), BUG)
    bot = await start()
    await bot.polls()
    assert "KeyError" in bot.alerts()[0]


@pytest.mark.parametrize("channel", ["C0PLATFORM", ALERTS])
async def test_the_route_of_the_real_cause_hears_of_it(start, airflow, channel):
    bot = await start(PLATFORM.format(channel))
    arrives(airflow, await fails_late(bot), WRONG_PASSWORD)
    await bot.polls()
    (post,) = bot.posts(channel)
    notified = bot.thread(post) if channel == ALERTS else bot.alerts(channel)
    assert "U0PLATFORM" in notified[-1]
    assert all("password authentication failed" in each for each in bot.alerts())


async def test_failures_that_turn_out_to_share_a_cause_become_one_incident(bot, airflow):
    for dag_id in ("orders", "refunds"):
        arrives(airflow, await fails_late(bot, dag_id), REFUSED)
    await bot.polls()
    kept, moved = sorted(bot.alerts(), key=lambda alert: "moved to" in alert)
    assert "2 DAGs" in kept
    assert "moved to incident" in moved
    assert "recovered" not in moved + kept


async def test_a_repeat_with_a_late_log_makes_no_new_alert(bot, airflow):
    for _ in range(3):
        arrives(airflow, await fails_late(bot), BUG)
        await bot.passes(minutes=2)
    (alert,) = bot.alerts()
    assert "3 runs have failed" in alert
    assert "presumed" not in alert


async def test_what_looked_like_a_repeat_gets_its_own_alert(bot, airflow):
    await fails_late(bot, first=BUG)
    await bot.passes(minutes=2)
    arrives(airflow, await fails_late(bot), WRONG_PASSWORD)
    await bot.polls()
    first, second = bot.alerts()
    assert ("KeyError" in first, "2 runs" in first, "password" in second) == (True, False, True)


async def test_map_indexes_follow_the_one_that_was_read(bot, airflow):
    run = airflow.add_run("orders", "failed")
    tasks = [airflow.add_task(run, "load", "failed", log=STARTED, map_index=index) for index in range(5)]
    await bot.callback(tasks[0])
    for task in tasks:
        arrives(airflow, task, BUG)
    await bot.polls()
    (post,), (alert,) = bot.posts(), bot.alerts()
    assert ("KeyError" in alert, "5 map indexes" in alert) == (True, True)
    assert "unknown" not in "".join(bot.thread(post))


async def test_a_cause_that_is_expected_closes_the_alert(bot, airflow):
    airflow.add_dag("orders", tags=("dagmedic:expect:code-error",))
    arrives(airflow, await fails_late(bot), BUG)
    await bot.polls()
    (alert,) = bot.alerts()
    assert "needs no alert" in alert


async def test_a_failure_silenced_as_unknown_alerts_once_its_cause_is_known(start, airflow):
    bot = await start('[[alerts.routes]]\ncauses = ["unknown"]\nmode = "off"')
    arrives(airflow, await fails_late(bot), BUG)
    assert not bot.alerts()
    await bot.polls()
    assert "KeyError" in bot.alerts()[0]


async def test_an_alert_that_is_over_is_not_reopened(bot, airflow):
    task = await fails_late(bot)
    await bot.click(bot.posts()[0], "Resolve")
    said = len(bot.chat.sent)
    arrives(airflow, task, BUG)
    await bot.polls()
    assert ("resolved by" in bot.alerts()[0], "KeyError" in bot.alerts()[0]) == (True, True)
    assert len(bot.chat.sent) == said
