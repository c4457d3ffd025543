"""From an alert to its end."""

from datetime import timedelta

import pytest
import sqlalchemy as sa

from bot.core.errors import UserError
from bot.core.ports import ChatError
from bot.incidents.tables import audiences, incidents, occurrences
from tests.incidents.harness import ANALYST, BUG, OPERATOR, REFUSED
from tests.support.runtime import words_of

CRITICAL = '[alerts]\ncritical_dags = "orders"\n'


async def fails(shift, times=1, dag_id="orders", log=BUG):
    tasks = []
    for _ in range(times):
        tasks.append(shift.airflow.add_failure(dag_id, log))
        await shift.passes(steps=1, minutes=5)
    return tasks


async def recovers(shift, dag_id="orders"):
    shift.succeeds(dag_id)
    await shift.passes(steps=1, minutes=5)


async def test_a_rerun_closes_it_with_nothing_owed(shift):
    (task,) = await fails(shift)
    shift.rerun(task)
    await shift.polls()
    (post,) = shift.posts()
    assert shift.alerts()[0].startswith("🟢 orders: recovered\n")
    assert shift.thread(post) == ["🟢 orders: recovered"]
    assert "KeyError" in words_of((await shift.click(post, "Diagnosis")).replies[0])


async def test_recovery_is_seen_with_the_poll_off(start, airflow):
    shift = await start(DAGMEDIC_POLL_SECONDS="0")
    await shift.callback(task := airflow.add_failure("orders", BUG))
    shift.rerun(task)
    await shift.polls()
    assert shift.alerts()[0].startswith("🟢")


async def test_a_later_green_run_leaves_runs_owed_until_rerun_or_waived(start, database_url):
    shift = await start(database_url=database_url)
    first, second, third = await fails(shift, 3)
    await recovers(shift)
    assert shift.alerts()[0].startswith("🟢 orders: recovered, 3 runs still owed")

    shift.rerun(first)
    await shift.polls()
    handover = await shift.type("incidents")
    assert "2 runs still owed" in shift.alerts()[0]
    assert first.run_id not in handover
    assert second.run_id in handover
    assert third.run_id in handover

    await shift.fill_in(shift.posts()[0], "Waive")
    assert shift.alerts()[0].startswith("🟢 orders: recovered\n")
    assert f"2 runs waived by {OPERATOR}" in shift.alerts()[0]
    assert await shift.type("incidents") == "Nothing is open."


async def test_green_runs_of_a_dag_that_only_owes_runs_cost_no_request(shift, airflow):
    await fails(shift)
    await recovers(shift)
    await shift.passes(hours=2)
    airflow.asked.clear()
    shift.succeeds("orders")
    await shift.polls()
    assert not [query for query in airflow.asked if getattr(query, "dag_id", None)]


@pytest.mark.parametrize(
    ("toml", "tags"), [('[alerts]\nlatest_run_is_enough = "ord*"', ()), ("", ("dagmedic:latest-only",))]
)
async def test_nothing_is_owed_where_the_latest_run_is_enough(start, airflow, toml, tags):
    airflow.add_dag("orders", tags=tags)
    shift = await start(toml)
    await fails(shift, 2)
    await recovers(shift)
    assert shift.alerts()[0].startswith("🟢 orders: recovered\n")


async def test_a_green_run_that_hides_the_same_failure_is_no_recovery(shift, airflow):
    for _ in range(2):
        airflow.add_task(airflow.add_run("orders"), "load", "failed", log=BUG)
        await shift.passes(minutes=10)
    (post,) = shift.posts()
    assert shift.alerts()[0].startswith("🟠")
    assert not any("recovered" in each for each in shift.thread(post))


async def test_a_green_run_of_an_older_date_is_no_recovery(shift, airflow, clock):
    await fails(shift)
    old = airflow.add_run(
        "orders", run_after=clock() - timedelta(days=3), start=clock(), took=timedelta(seconds=9)
    )
    airflow.add_task(old, "load")
    await shift.passes(minutes=10)
    assert shift.alerts()[0].startswith("🟠")


async def test_a_retry_that_fails_in_another_way_moves_the_debt(shift):
    (task,) = await fails(shift)
    shift.rerun(task, "failed", REFUSED)
    await shift.polls()
    old, new = shift.alerts()
    assert old.startswith("⚪ orders: not recovered, but now failing in another way\n")
    assert "warehouse" in new


async def test_a_retry_that_fails_alike_stays_in_its_incident(shift):
    (task,) = await fails(shift)
    shift.rerun(task, "failed", BUG)
    await shift.polls()
    await recovers(shift)
    (alert,) = shift.alerts()
    assert "1 run still owed" in alert


async def test_a_deleted_run_is_not_owed(shift, airflow):
    (task,) = await fails(shift)
    del airflow.runs["orders", task.run_id]
    airflow.task_instances.clear()
    await shift.passes(minutes=20)
    assert "Airflow no longer has the run" in shift.alerts()[0]


async def test_flapping_reopens_the_same_thread_and_then_goes_quiet(shift):
    for _ in range(6):
        await fails(shift)
        await recovers(shift)
    await fails(shift)
    (post,) = shift.posts()
    assert shift.alerts()[0].startswith("🟠")
    assert "Came back 6 times" in shift.alerts()[0]
    assert len(shift.thread(post)) == 5
    assert "From now on I only update" in shift.thread(post)[-1]


async def test_another_dag_that_reopens_an_outage_is_said_in_the_thread(shift):
    await fails(shift, log=REFUSED)
    await recovers(shift)
    await fails(shift, dag_id="refunds", log=REFUSED)
    (post,) = shift.posts()
    assert "1 of 2 recovered" in shift.alerts()[0]
    assert "It is back" in shift.thread(post)[-1]


async def test_a_failure_long_after_the_recovery_is_a_new_alert(shift):
    await fails(shift)
    await recovers(shift)
    await shift.passes(hours=2)
    await fails(shift)
    assert len(shift.alerts()) == 2


async def test_the_next_days_failure_is_said_in_the_thread(shift):
    await fails(shift)
    await shift.passes(days=1)
    await fails(shift)
    (post,) = shift.posts()
    assert any("It happened again" in each for each in shift.thread(post))


async def test_a_severe_one_that_nobody_takes_gets_one_reminder(start):
    shift = await start(CRITICAL)
    await fails(shift)
    await fails(shift, dag_id="refunds")
    await shift.passes(steps=8, hours=4)
    severe, mild = shift.posts()
    (reminder,) = shift.thread(severe)
    assert "Nobody has acknowledged" in reminder
    assert OPERATOR in reminder
    assert not shift.thread(mild)


async def test_acknowledging_shows_who_and_stops_the_reminder(start):
    shift = await start(CRITICAL)
    await fails(shift)
    (post,) = shift.posts()
    stale = type(post)(post.place, post.message, "")
    await shift.click(post, "Acknowledge", ANALYST)
    with pytest.raises(UserError, match=f"{ANALYST} has already"):
        await shift.click(stale, "Acknowledge")
    await shift.passes(hours=1)
    assert f"Acknowledged by {ANALYST}" in shift.alerts()[0]
    assert not shift.thread(post)


async def test_a_snooze_holds_the_reminder_and_says_when_it_is_over(start):
    shift = await start(CRITICAL)
    await fails(shift)
    (post,) = shift.posts()
    await shift.fill_in(post, "Snooze", length="4h")
    await shift.passes(hours=3)
    assert "Snoozed by" in shift.alerts()[0]
    assert not shift.thread(post)

    await shift.passes(hours=2)
    assert shift.thread(post) == [f"⏰ The snooze is over, and this is still open. {OPERATOR}"]
    assert "Snoozed" not in shift.alerts()[0]


async def test_resolving_closes_it_but_keeps_the_debt(shift):
    await fails(shift)
    with pytest.raises(UserError, match="Only operators"):
        await shift.click(shift.posts()[0], "Resolve", ANALYST)
    await shift.click(shift.posts()[0], "Resolve")
    await shift.passes(minutes=10)
    (alert,) = shift.alerts()
    assert alert.startswith(f"⚪ orders: resolved by {OPERATOR}, 1 run still owed")


async def test_a_resolved_condition_that_lasts_is_not_raised_again(shift, airflow):
    airflow.break_file("old.py", "SyntaxError: invalid syntax")
    await shift.polls()
    await shift.click(shift.posts()[0], "Resolve")
    await shift.passes(hours=3)
    (alert,) = shift.alerts()
    assert "resolved by" in alert


async def test_someone_from_another_organisation_cannot_act(shift):
    await fails(shift)
    shift.chat.outsiders.add(ANALYST)
    with pytest.raises(UserError, match="another organisation"):
        await shift.click(shift.posts()[0], "Acknowledge", ANALYST)


async def test_an_alert_outlives_a_slack_outage_and_a_restart(shift, start, airflow, chat, clock):
    chat.failures += [ChatError("unknown", "no answer")] * 3
    airflow.add_failure("orders", BUG)
    clock.advance(seconds=30)
    await shift.runtime.jobs.settle()
    assert not chat.sent
    shift = await start()
    await shift.passes(minutes=2)
    assert len(shift.alerts()) == 1


async def test_pruning_keeps_what_is_open_or_owed(start, clock, database_url):
    shift = await start(database_url=database_url)
    (rerun,) = await fails(shift, dag_id="rerun")
    await fails(shift, dag_id="owed")
    await fails(shift, dag_id="red")
    shift.rerun(rerun)
    await recovers(shift, "owed")
    async with shift.runtime.database.transaction() as transaction:
        await shift.desk.prune(transaction, clock() + timedelta(days=1))
        assert await transaction.scalar(sa.select(sa.func.count()).select_from(incidents)) == 2
        for table in (occurrences, audiences):
            assert set(await transaction.scalars(sa.select(table.c.subject))) == {"owed", "red"}
