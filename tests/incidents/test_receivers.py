"""What a channel hears around mutes and snoozes, and when it shares an incident with another."""

import pytest

from tests.incidents.harness import BUG, OPERATOR, REFUSED

CRITICAL = '[alerts]\ncritical_dags = "orders"\n'
TWO_TEAMS = '[[alerts.routes]]\ndags = "ledger"\nchannel = "C0FINANCE"\n'


async def fail(bot, *dag_ids, log=REFUSED):
    tasks = [bot.airflow.add_failure(dag_id, log) for dag_id in dag_ids]
    await bot.polls()
    return tasks


async def rerun(bot, *tasks):
    for task in tasks:
        bot.rerun(task)
    await bot.polls()


async def test_a_muted_dag_spoils_the_all_clear_and_is_posted_at_unmute(start, database_url):
    bot = await start(database_url=database_url)
    await bot.type("mute sales 2h")
    *others, _ = await fail(bot, "orders", "refunds", "sales")
    await rerun(bot, *others)
    (post,) = bot.posts()
    closed = "⚪ 2 DAGs: recovered, but 1 muted one is still in trouble"
    assert bot.alerts()[0].startswith(closed)
    assert bot.thread(post)[-1] == closed

    await bot.type("unmute sales")
    assert "Still affected: sales" in bot.alerts()[0]
    assert bot.thread(post)[-1] == "🔔 The mute is over, and this still affects sales."
    assert bot.chat.thread_of(post)[-1].message.broadcast


async def test_trouble_that_comes_back_under_a_mute_is_posted_at_its_end(bot):
    await rerun(bot, *await fail(bot, "orders"))
    await bot.type("mute orders 10m")
    await fail(bot, "orders")
    (post,) = bot.posts()
    assert not any("back" in each for each in bot.thread(post))
    await bot.passes(steps=1, minutes=10)
    assert "The mute is over, and this still affects orders" in bot.thread(post)[-1]


async def test_each_channel_hears_its_own_recovery_and_return(start):
    bot = await start(TWO_TEAMS)
    _, ledger = await fail(bot, "orders", "ledger")
    (post,) = bot.posts("C0FINANCE")
    await rerun(bot, ledger)
    assert bot.thread(post) == ["🟢 ledger: recovered"]
    await fail(bot, "ledger")
    assert "It is back." in bot.thread(post)
    assert "Came back" not in bot.alerts("C0ALERTS")[0]


@pytest.mark.parametrize(
    ("other", "lifted", "is_held"),
    [
        ("sales_*", "sales_eu", True),
        ("SALES_EU", "sales_*", True),
        ("*_eu", "sales_*", True),
        ("sales_eu", "default/sales_eu", True),
        ("orders", "sales_*", False),
    ],
)
async def test_unmute_names_the_mute_that_still_holds(start, airflow, other, lifted, is_held):
    airflow.add_dag("sales_eu")
    bot = await start()
    for pattern in (other, lifted):
        await bot.type(f"mute {pattern} 2h")
    answer = await bot.type(f"unmute {lifted}")
    assert (f"{other} is muted until" in answer) == is_held
    assert ("Alerts are on again" in answer) != is_held


async def test_a_mute_puts_the_reminder_off_without_using_it_up(start):
    bot = await start(CRITICAL)
    await fail(bot, "orders", log=BUG)
    await bot.passes(steps=1, minutes=25)
    await bot.type("mute orders 10m")
    await bot.passes(steps=2, minutes=12)
    await bot.passes(steps=3, hours=2)
    unmuted, reminder = bot.thread(bot.posts()[0])
    assert "The mute is over" in unmuted
    assert "Nobody has acknowledged" in reminder
    assert OPERATOR in reminder


@pytest.mark.parametrize("is_resolved", [True, False])
async def test_a_snooze_ends_with_the_trouble(bot, is_resolved):
    (task,) = await fail(bot, "orders")
    (post,) = bot.posts()
    await bot.fill_in(post, "Snooze", length="7d")
    await (bot.click(post, "Resolve") if is_resolved else rerun(bot, task))
    await bot.passes(steps=1, minutes=1)
    await fail(bot, "orders")
    assert any("It is back" in each for each in bot.thread(post))
    assert "Snoozed" not in bot.alerts()[0]


async def test_a_group_in_which_one_dag_fails_anew_has_not_recovered(bot):
    orders, refunds = await fail(bot, "orders", "refunds")
    bot.rerun(orders, "failed", BUG)
    await bot.polls()
    assert "1 of 2 closed" in bot.alerts()[0]
    await rerun(bot, refunds)
    assert bot.alerts()[0].startswith("⚪ 2 DAGs: 1 of 2 recovered, 1 not recovered, but now failing")


async def test_taking_expected_back_owes_its_run_again(bot):
    (task,) = await fail(bot, "orders", log=BUG)
    accepted = await bot.fill_in(bot.posts()[0], "Expected", reason="retired")
    assert "unmute orders code-error" in str(accepted.forms[-1].blocks[0].text)
    assert task.run_id not in await bot.type("incidents")

    await bot.type("unmute orders code-error")
    assert task.run_id in await bot.type("incidents")
    assert bot.alerts()[0].startswith("⚪ orders: no longer expected, 1 run still owed")
    await rerun(bot, task)
    assert await bot.type("incidents") == "Nothing is open."


@pytest.mark.parametrize("days", [0, 100])
async def test_runs_that_failed_while_expected_are_owed_too(bot, days):
    await fail(bot, "orders", log=BUG)
    await bot.fill_in(bot.posts()[0], "Expected", reason="retired")
    await bot.passes(steps=2, days=days, hours=2)
    (task,) = await fail(bot, "orders", log=BUG)
    await bot.type("unmute orders code-error")
    assert task.run_id in await bot.type("incidents")
    assert len(bot.alerts()) == 1
    await rerun(bot, task)
    assert task.run_id not in await bot.type("incidents")
