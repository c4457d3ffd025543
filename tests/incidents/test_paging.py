"""Routes by time and task, quiet hours, pages that wait, and deadlines for many DAGs.

The clock starts on a Monday at 10:00 UTC.
"""

from datetime import timedelta

import pytest

from bot.airflow.model import NextRun
from tests.incidents.harness import ALERTS, BUG, OTHER_BUG, REFUSED, import_trace

MORNING = '[alerts.time_intervals.morning]\ntimes = "09:00-12:00"\n'
QUIET_ROUTE = '[[alerts.routes]]\nchannel = "C0TEAM"\nquiet_during = "morning"\n'


def events(webhook):
    return [each["event"] for each in webhook.taken]


async def test_the_time_of_day_picks_the_route(start, airflow):
    bot = await start(MORNING + '[[alerts.routes]]\nduring = "Morning"\nchannel = "C0DAY"')
    airflow.add_failure("early", BUG)
    await bot.passes(hours=2)
    airflow.add_failure("late", OTHER_BUG)
    await bot.polls()
    assert [each.place.channel for each in bot.posts()] == ["C0DAY", ALERTS]


async def test_trouble_that_outlasts_a_route_that_is_off_for_a_time_is_alerted_then(start, airflow):
    bot = await start(MORNING + '[[alerts.routes]]\nduring = "morning"\nmode = "off"')
    airflow.break_file("broken.py", import_trace("broken.py", "SyntaxError: invalid syntax"))
    airflow.add_failure("orders", BUG)
    await bot.passes(minutes=110)
    assert bot.alerts() == []
    await bot.passes(minutes=20)
    (alert,) = bot.alerts()
    assert "broken.py" in alert


async def test_a_route_for_one_task_is_not_silenced_by_a_later_one(start, airflow):
    routes = '[[alerts.routes]]\ntasks = "load*"\nchannel = "C0LOAD"\n[[alerts.routes]]\nmode = "off"'
    bot = await start(routes)
    airflow.add_failure("orders", BUG, task_id="load_eu")
    airflow.add_failure("refunds", OTHER_BUG, task_id="tidy")
    await bot.polls()
    assert [(each.place.channel, "load_eu" in str(each.message.headline)) for each in bot.posts()] == [
        ("C0LOAD", True)
    ]


async def test_what_quiet_hours_held_is_posted_when_they_end_even_after_a_restart(start, airflow):
    bot = await start(MORNING + QUIET_ROUTE)
    airflow.add_failure("orders", BUG)
    airflow.add_failure("refunds", OTHER_BUG)
    await bot.polls()
    bot.succeeds("refunds")
    await bot.passes(minutes=118)
    assert bot.alerts() == []
    assert "orders" in await bot.type("incidents")

    bot = await start(MORNING + QUIET_ROUTE)
    await bot.passes(minutes=2)
    still_wrong, over = sorted(bot.alerts("C0TEAM"), key=lambda alert: "refunds" in alert)
    assert "KeyError" in still_wrong
    assert "Quiet hours held it until 2026-03-02 12:00 UTC." in still_wrong
    assert "recovered, 1 run still owed" in over


async def test_a_route_with_no_quiet_hours_breaks_those_of_its_channel(start, airflow):
    urgent = '[[alerts.routes]]\ndags = "orders"\nchannel = "C0TEAM"\ncontinue = true\n'
    bot = await start(MORNING + urgent + QUIET_ROUTE)
    airflow.add_failure("orders", BUG)
    await bot.polls()
    assert len(bot.alerts("C0TEAM")) == 1


async def test_a_reminder_waits_for_the_end_of_quiet_hours(start, airflow):
    toml = '[alerts]\ncritical_dags = "*"\n' + MORNING.replace("09:00", "10:15") + QUIET_ROUTE
    bot = await start(toml)
    airflow.add_failure("orders", BUG)
    await bot.polls()
    await bot.passes(minutes=115)
    (post,) = bot.posts()
    assert bot.thread(post) == []
    await bot.passes(minutes=10)
    assert sum("Nobody has acknowledged" in each for each in bot.thread(post)) == 1


@pytest.mark.parametrize("key", ['critical_tags = "TIER-*"', 'critical_owners = "Data Team"'])
async def test_a_dag_is_critical_by_its_tag_or_owner(start, airflow, key):
    airflow.add_dag("orders", tags=("tier-1",), owners=("data team",))
    bot = await start(f"[alerts]\n{key}")
    airflow.add_failure("orders", BUG)
    airflow.add_failure("refunds", OTHER_BUG)
    await bot.polls()
    assert sorted(alert.split(":")[0] for alert in bot.alerts()) == ["🔴 orders", "🟠 refunds"]


@pytest.mark.parametrize("meanwhile", ["nothing", "acknowledged", "recovered", "muted"])
async def test_a_page_waits_for_an_acknowledgement(start, airflow, pager, meanwhile):
    bot = await start(pager.toml('unacknowledged_for = "10m"'))
    failed = airflow.add_failure("orders", BUG)
    await bot.polls()
    await bot.passes(minutes=9)
    assert (len(bot.alerts()), events(pager)) == (1, [])
    if meanwhile == "acknowledged":
        await bot.click(bot.posts()[0], "Acknowledge")
    elif meanwhile == "recovered":
        bot.rerun(failed)
    elif meanwhile == "muted":
        await bot.type("mute orders 1h")
    await bot.polls()
    await bot.passes(minutes=2)
    assert events(pager) == (["open"] if meanwhile == "nothing" else [])
    await bot.passes(steps=8, minutes=80)
    assert events(pager) == (["open"] if meanwhile in ("nothing", "muted") else [])


@pytest.mark.parametrize(("recovers", "sent"), [(False, ["open"]), (True, [])])
async def test_after_quiet_hours_only_what_is_still_wrong_pages(start, airflow, pager, recovers, sent):
    bot = await start(pager.toml('quiet_during = "morning"\n' + MORNING))
    failed = airflow.add_failure("orders", BUG)
    await bot.polls()
    if recovers:
        bot.rerun(failed)
    await bot.passes(minutes=115)
    assert events(pager) == []
    await bot.passes(minutes=10)
    assert events(pager) == sent


async def test_a_deadline_by_tag_spares_dags_that_have_no_run_due(start, airflow, clock):
    tomorrow = NextRun(run_after=clock() + timedelta(days=1))
    for dag_id in ("slow", "punctual", "weekly", "paused"):
        airflow.add_dag(
            dag_id, cron="0 9 * * *", tags=("board",), next_run=tomorrow, is_paused=dag_id == "paused"
        )
    airflow.add_dag("untagged", cron="0 9 * * *", next_run=tomorrow)
    bot = await start('[[alerts.deadlines]]\ntags = "board"\nby = "10:03"')
    bot.succeeds("punctual")
    for dag_id in ("slow", "untagged"):
        airflow.add_task(airflow.add_run(dag_id, "running"), "load", "running")
    await bot.passes(steps=8, minutes=6)
    (alert,) = bot.alerts()
    assert "slow: it had not succeeded by its deadline" in alert


async def test_a_deadline_within_the_schedule_is_about_each_run(start, airflow, clock):
    later = NextRun(run_after=clock() + timedelta(hours=1))
    for dag_id in ("orders_slow", "orders_quick"):
        airflow.add_dag(dag_id, cron="0 * * * *", next_run=later)
    bot = await start('[[alerts.deadlines]]\ndags = "orders_*"\nwithin = "10m"')
    run = airflow.add_run("orders_slow", "running", start=clock())
    task = airflow.add_task(run, "load", "running")
    bot.succeeds("orders_quick")
    await bot.passes(minutes=9)
    assert bot.alerts() == []
    await bot.passes(minutes=2)
    (alert,) = bot.alerts()
    assert "orders_slow: it had not succeeded by its deadline, 2026-03-02 10:10 UTC" in alert

    airflow.change(task, state="success", end=clock())
    airflow.change(run, state="success", end=clock())
    await bot.passes(minutes=2)
    assert "recovered" in bot.alerts()[0]


async def test_a_run_that_never_starts_misses_its_deadline(start, airflow, clock):
    airflow.add_dag("orders", cron="0 * * * *", next_run=NextRun(run_after=clock()))
    bot = await start('[[alerts.deadlines]]\ndag = "orders"\nwithin = "2m"')
    await bot.passes(steps=8, minutes=4)
    assert any("No run has been created for it" in alert for alert in bot.alerts())


async def test_what_quiet_hours_held_gets_its_reminder_only_after_a_wait(start, airflow):
    bot = await start('[alerts]\ncritical_dags = "*"\n' + MORNING + QUIET_ROUTE)
    airflow.add_failure("orders", BUG)
    await bot.polls()
    await bot.passes(minutes=124)
    (post,) = bot.posts()
    assert bot.thread(post) == []
    await bot.passes(minutes=32)
    assert sum("Nobody has acknowledged" in each for each in bot.thread(post)) == 1


async def test_two_routes_are_quiet_only_when_both_are(start, airflow):
    route = '[[alerts.routes]]\nchannel = "C0TEAM"\nquiet_outside = "{}"\n'
    evening = '[alerts.time_intervals.evening]\ntimes = "18:00-22:00"\n'
    routes = route.format("evening") + "continue = true\n" + route.format("evening, morning")
    bot = await start(MORNING + evening + routes)
    airflow.add_failure("orders", BUG)
    await bot.polls()
    assert len(bot.alerts("C0TEAM")) == 1


async def take(bot, how):
    if how == "Snooze":
        await bot.fill_in(bot.posts()[0], how, length="1d")
    else:
        await bot.click(bot.posts()[0], how)


@pytest.mark.parametrize("how", ["Acknowledge", "Snooze"])
@pytest.mark.parametrize("wait", ["", 'unacknowledged_for = "10m"'])
async def test_a_critical_dag_pages_though_its_incident_was_taken_before(start, airflow, pager, how, wait):
    bot = await start(pager.toml(wait))
    airflow.add_failure("refunds", REFUSED)
    await bot.polls()
    await take(bot, how)
    await bot.passes(minutes=20)
    airflow.add_failure("orders", REFUSED)
    await bot.polls()
    await bot.passes(minutes=9)
    assert events(pager) == ([] if wait else ["open"])
    await bot.passes(minutes=2)
    assert events(pager) == ["open"]
    (post,) = bot.posts()
    assert sum("needs a new acknowledgement" in each for each in bot.thread(post)) == 1
    await bot.click(post, "Acknowledge")
    assert events(pager) == ["open", "acknowledge"]


@pytest.mark.parametrize(("critical", "reminders"), [("orders", 1), ("*", 0)])
async def test_an_acknowledgement_holds_unless_the_incident_turns_critical(
    start, airflow, critical, reminders
):
    bot = await start(f'[alerts]\ncritical_dags = "{critical}"')
    airflow.add_failure("refunds", REFUSED)
    await bot.polls()
    await take(bot, "Acknowledge")
    airflow.add_failure("orders", REFUSED)
    await bot.polls()
    await bot.passes(minutes=35)
    assert sum("Nobody has acknowledged" in each for each in bot.thread(bot.posts()[0])) == reminders


async def test_an_acknowledgement_in_the_pagers_quiet_hours_outlasts_them(start, airflow, pager):
    bot = await start(pager.toml('unacknowledged_for = "10m"\nquiet_during = "morning"\n' + MORNING))
    airflow.add_failure("orders", BUG)
    await bot.polls()
    await take(bot, "Acknowledge")
    await bot.passes(steps=8, hours=3)
    assert events(pager) == []


@pytest.mark.parametrize("is_taken_first", [True, False])
async def test_a_muted_critical_dag_pages_when_its_mute_ends_and_no_sooner(
    start, airflow, pager, is_taken_first
):
    bot = await start(pager.toml('unacknowledged_for = "10m"'))
    await bot.type("mute orders 1h")
    airflow.add_failure("refunds", REFUSED)
    await bot.polls()
    (post,) = (each for each in bot.posts() if "refunds" in str(each.message.headline))
    if is_taken_first:
        await bot.click(post, "Acknowledge")
    airflow.add_failure("orders", REFUSED)
    await bot.polls()
    if not is_taken_first:
        await bot.click(post, "Acknowledge")
    await bot.passes(minutes=50)
    assert (events(pager), [each for each in bot.thread(post) if "more urgent" in each]) == ([], [])
    await bot.passes(minutes=25)
    assert events(pager) == ["open"]


async def test_a_pager_that_took_a_warning_is_paged_anew_when_it_turns_critical(start, airflow, pager):
    bot = await start(pager.toml('severities = ["critical", "warning"]'))
    airflow.add_failure("refunds", REFUSED)
    await bot.polls()
    await take(bot, "Acknowledge")
    airflow.add_failure("orders", REFUSED)
    await bot.polls()
    assert events(pager) == ["open", "acknowledge", "resolve", "open"]
    assert pager.taken[-1]["severity"] == "critical"
