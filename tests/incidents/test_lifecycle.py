"""From an alert to its end."""

from datetime import timedelta

import pytest
import sqlalchemy as sa

from bot.core.errors import UserError
from bot.core.ports import ChatError
from bot.incidents.tables import incidents, occurrences, receivers
from tests.incidents.harness import ANALYST, BUG, OPERATOR, REFUSED
from tests.support.runtime import words_of

CRITICAL = '[alerts]\ncritical_dags = "orders"\n'


async def fails(bot, times=1, dag_id="orders", log=BUG):
    tasks = []
    for _ in range(times):
        tasks.append(bot.airflow.add_failure(dag_id, log))
        await bot.passes(steps=1, minutes=5)
    return tasks


async def recovers(bot, dag_id="orders"):
    bot.succeeds(dag_id)
    await bot.passes(steps=1, minutes=5)


async def test_a_rerun_closes_it_with_nothing_owed(bot):
    (task,) = await fails(bot)
    bot.rerun(task)
    await bot.polls()
    (post,) = bot.posts()
    assert bot.alerts()[0].startswith("🟢 orders: recovered\n")
    assert bot.thread(post) == ["🟢 orders: recovered"]
    assert "KeyError" in words_of((await bot.click(post, "Diagnosis")).replies[0])


async def test_recovery_is_seen_with_the_poll_off(start, airflow):
    bot = await start(DAGMEDIC_POLL_SECONDS="0")
    await bot.callback(task := airflow.add_failure("orders", BUG))
    bot.rerun(task)
    await bot.polls()
    assert bot.alerts()[0].startswith("🟢")


async def test_a_later_green_run_leaves_runs_owed_until_rerun_or_waived(start, database_url):
    bot = await start(database_url=database_url)
    first, second, third = await fails(bot, 3)
    await recovers(bot)
    assert bot.alerts()[0].startswith("🟢 orders: recovered, 3 runs still owed")

    bot.rerun(first)
    await bot.polls()
    handover = await bot.type("incidents")
    assert "2 runs still owed" in bot.alerts()[0]
    assert first.run_id not in handover
    assert second.run_id in handover
    assert third.run_id in handover

    await bot.fill_in(bot.posts()[0], "Waive")
    assert bot.alerts()[0].startswith("🟢 orders: recovered\n")
    assert f"2 runs waived by {OPERATOR}" in bot.alerts()[0]
    assert await bot.type("incidents") == "Nothing is open."


async def test_green_runs_of_a_dag_that_only_owes_runs_cost_no_request(bot, airflow):
    await fails(bot)
    await recovers(bot)
    await bot.passes(hours=2)
    airflow.asked.clear()
    bot.succeeds("orders")
    await bot.polls()
    assert not [query for query in airflow.asked if getattr(query, "dag_id", None)]


@pytest.mark.parametrize(
    ("toml", "tags"), [('[alerts]\nlatest_run_is_enough = "ord*"', ()), ("", ("dagmedic:latest-only",))]
)
async def test_nothing_is_owed_where_the_latest_run_is_enough(start, airflow, toml, tags):
    airflow.add_dag("orders", tags=tags)
    bot = await start(toml)
    await fails(bot, 2)
    await recovers(bot)
    assert bot.alerts()[0].startswith("🟢 orders: recovered\n")


async def test_a_green_run_that_hides_the_same_failure_is_no_recovery(bot, airflow):
    for _ in range(2):
        airflow.add_task(airflow.add_run("orders"), "load", "failed", log=BUG)
        await bot.passes(minutes=10)
    (post,) = bot.posts()
    assert bot.alerts()[0].startswith("🟠")
    assert not any("recovered" in each for each in bot.thread(post))


async def test_a_green_run_of_an_older_date_is_no_recovery(bot, airflow, clock):
    await fails(bot)
    old = airflow.add_run(
        "orders", run_after=clock() - timedelta(days=3), start=clock(), took=timedelta(seconds=9)
    )
    airflow.add_task(old, "load")
    await bot.passes(minutes=10)
    assert bot.alerts()[0].startswith("🟠")


async def test_a_retry_that_fails_in_another_way_moves_the_owed_run(bot):
    (task,) = await fails(bot)
    bot.rerun(task, "failed", REFUSED)
    await bot.polls()
    old, new = bot.alerts()
    assert old.startswith("⚪ orders: not recovered, but now failing in another way\n")
    assert "warehouse" in new


async def test_a_retry_that_fails_alike_stays_in_its_incident(bot):
    (task,) = await fails(bot)
    bot.rerun(task, "failed", BUG)
    await bot.polls()
    await recovers(bot)
    (alert,) = bot.alerts()
    assert "1 run still owed" in alert


async def test_a_deleted_run_is_not_owed(bot, airflow):
    (task,) = await fails(bot)
    del airflow.runs["orders", task.run_id]
    airflow.task_instances.clear()
    await bot.passes(minutes=20)
    assert "Airflow no longer has the run" in bot.alerts()[0]


async def test_flapping_reopens_the_same_thread_and_then_goes_quiet(bot):
    for _ in range(6):
        await fails(bot)
        await recovers(bot)
    await fails(bot)
    (post,) = bot.posts()
    assert bot.alerts()[0].startswith("🟠")
    assert "Came back 6 times" in bot.alerts()[0]
    assert len(bot.thread(post)) == 5
    assert "From now on I only update" in bot.thread(post)[-1]


async def test_another_dag_that_reopens_an_outage_is_said_in_the_thread(bot):
    await fails(bot, log=REFUSED)
    await recovers(bot)
    await fails(bot, dag_id="refunds", log=REFUSED)
    (post,) = bot.posts()
    assert "1 of 2 recovered" in bot.alerts()[0]
    assert "It is back" in bot.thread(post)[-1]


async def test_a_failure_long_after_the_recovery_is_a_new_alert(bot):
    await fails(bot)
    await recovers(bot)
    await bot.passes(hours=2)
    await fails(bot)
    assert len(bot.alerts()) == 2


async def test_the_next_days_failure_is_said_in_the_thread(bot):
    await fails(bot)
    await bot.passes(days=1)
    await fails(bot)
    (post,) = bot.posts()
    assert any("It happened again" in each for each in bot.thread(post))


async def test_a_severe_one_that_nobody_takes_gets_one_reminder(start):
    bot = await start(CRITICAL)
    await fails(bot)
    await fails(bot, dag_id="refunds")
    await bot.passes(steps=8, hours=4)
    severe, mild = bot.posts()
    (reminder,) = bot.thread(severe)
    assert "Nobody has acknowledged" in reminder
    assert OPERATOR in reminder
    assert not bot.thread(mild)


async def test_acknowledging_shows_who_and_stops_the_reminder(start):
    bot = await start(CRITICAL)
    await fails(bot)
    (post,) = bot.posts()
    stale = type(post)(post.place, post.message, "")
    await bot.click(post, "Acknowledge", ANALYST)
    with pytest.raises(UserError, match=f"{ANALYST} has already"):
        await bot.click(stale, "Acknowledge")
    await bot.passes(hours=1)
    assert f"Acknowledged by {ANALYST}" in bot.alerts()[0]
    assert not bot.thread(post)


async def test_a_snooze_holds_the_reminder_and_says_when_it_is_over(start):
    bot = await start(CRITICAL)
    await fails(bot)
    (post,) = bot.posts()
    await bot.fill_in(post, "Snooze", length="4h")
    await bot.passes(hours=3)
    assert "Snoozed by" in bot.alerts()[0]
    assert not bot.thread(post)

    await bot.passes(hours=2)
    assert bot.thread(post) == [f"⏰ The snooze is over, and this is still open. {OPERATOR}"]
    assert "Snoozed" not in bot.alerts()[0]


async def test_resolving_closes_it_but_keeps_the_owed_run(bot):
    await fails(bot)
    with pytest.raises(UserError, match="Only operators"):
        await bot.click(bot.posts()[0], "Resolve", ANALYST)
    await bot.click(bot.posts()[0], "Resolve")
    await bot.passes(minutes=10)
    (alert,) = bot.alerts()
    assert alert.startswith(f"⚪ orders: resolved by {OPERATOR}, 1 run still owed")


async def test_a_resolved_condition_that_lasts_is_not_raised_again(bot, airflow):
    airflow.break_file("old.py", "SyntaxError: invalid syntax")
    await bot.polls()
    await bot.click(bot.posts()[0], "Resolve")
    await bot.passes(hours=3)
    (alert,) = bot.alerts()
    assert "resolved by" in alert


async def test_someone_from_another_organisation_cannot_act(bot):
    await fails(bot)
    bot.chat.outsiders.add(ANALYST)
    with pytest.raises(UserError, match="another organisation"):
        await bot.click(bot.posts()[0], "Acknowledge", ANALYST)


async def test_an_alert_outlives_a_slack_outage_and_a_restart(bot, start, airflow, chat, clock):
    chat.failures += [ChatError("unknown", "no answer")] * 3
    airflow.add_failure("orders", BUG)
    clock.advance(seconds=30)
    await bot.service.jobs.settle()
    assert not chat.sent
    bot = await start()
    await bot.passes(minutes=2)
    assert len(bot.alerts()) == 1


async def test_pruning_keeps_what_is_open_or_owed(start, clock, database_url):
    bot = await start(database_url=database_url)
    (rerun,) = await fails(bot, dag_id="rerun")
    await fails(bot, dag_id="owed")
    await fails(bot, dag_id="red")
    bot.rerun(rerun)
    await recovers(bot, "owed")
    await bot.service.prune(clock() + timedelta(days=1))
    async with bot.service.database.transaction() as transaction:
        assert await transaction.scalar(sa.select(sa.func.count()).select_from(incidents)) == 2
        for table in (occurrences, receivers):
            assert set(await transaction.scalars(sa.select(table.c.subject))) == {"owed", "red"}
