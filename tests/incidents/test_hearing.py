"""What a channel hears around mutes and snoozes, and when it shares an incident with another."""

import pytest

from tests.incidents.harness import BUG, OPERATOR, REFUSED

CRITICAL = '[alerts]\ncritical_dags = "orders"\n'
TWO_TEAMS = '[[alerts.routes]]\ndags = "ledger"\nchannel = "C0FINANCE"\n'


async def fail(shift, *dag_ids, log=REFUSED):
    tasks = [shift.airflow.add_failure(dag_id, log) for dag_id in dag_ids]
    await shift.polls()
    return tasks


async def rerun(shift, *tasks):
    for task in tasks:
        shift.rerun(task)
    await shift.polls()


async def test_a_muted_dag_spoils_the_all_clear_and_is_posted_at_unmute(start, database_url):
    shift = await start(database_url=database_url)
    await shift.type("mute sales 2h")
    *others, _ = await fail(shift, "orders", "refunds", "sales")
    await rerun(shift, *others)
    (post,) = shift.posts()
    closed = "⚪ 2 DAGs: recovered, but 1 muted one is still in trouble"
    assert shift.alerts()[0].startswith(closed)
    assert shift.thread(post)[-1] == closed

    await shift.type("unmute sales")
    assert "Still affected: sales" in shift.alerts()[0]
    assert shift.thread(post)[-1] == "🔔 The mute is over, and this still affects sales."
    assert shift.chat.thread_of(post)[-1].message.broadcast


async def test_trouble_that_comes_back_under_a_mute_is_posted_at_its_end(shift):
    await rerun(shift, *await fail(shift, "orders"))
    await shift.type("mute orders 10m")
    await fail(shift, "orders")
    (post,) = shift.posts()
    assert not any("back" in each for each in shift.thread(post))
    await shift.passes(steps=1, minutes=10)
    assert "The mute is over, and this still affects orders" in shift.thread(post)[-1]


async def test_each_channel_hears_its_own_recovery_and_return(start):
    shift = await start(TWO_TEAMS)
    _, ledger = await fail(shift, "orders", "ledger")
    (post,) = shift.posts("C0FINANCE")
    await rerun(shift, ledger)
    assert shift.thread(post) == ["🟢 ledger: recovered"]
    await fail(shift, "ledger")
    assert "It is back." in shift.thread(post)
    assert "Came back" not in shift.alerts("C0ALERTS")[0]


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
    shift = await start()
    for pattern in (other, lifted):
        await shift.type(f"mute {pattern} 2h")
    answer = await shift.type(f"unmute {lifted}")
    assert (f"{other} is muted until" in answer) == is_held
    assert ("Alerts are on again" in answer) != is_held


async def test_a_mute_puts_the_reminder_off_without_using_it_up(start):
    shift = await start(CRITICAL)
    await fail(shift, "orders", log=BUG)
    await shift.passes(steps=1, minutes=25)
    await shift.type("mute orders 10m")
    await shift.passes(steps=2, minutes=12)
    await shift.passes(steps=3, hours=2)
    unmuted, reminder = shift.thread(shift.posts()[0])
    assert "The mute is over" in unmuted
    assert "Nobody has acknowledged" in reminder
    assert OPERATOR in reminder


@pytest.mark.parametrize("is_resolved", [True, False])
async def test_a_snooze_ends_with_the_trouble(shift, is_resolved):
    (task,) = await fail(shift, "orders")
    (post,) = shift.posts()
    await shift.fill_in(post, "Snooze", length="7d")
    await (shift.click(post, "Resolve") if is_resolved else rerun(shift, task))
    await shift.passes(steps=1, minutes=1)
    await fail(shift, "orders")
    assert any("It is back" in each for each in shift.thread(post))
    assert "Snoozed" not in shift.alerts()[0]


async def test_a_group_in_which_one_dag_fails_anew_has_not_recovered(shift):
    orders, refunds = await fail(shift, "orders", "refunds")
    shift.rerun(orders, "failed", BUG)
    await shift.polls()
    assert "1 of 2 closed" in shift.alerts()[0]
    await rerun(shift, refunds)
    assert shift.alerts()[0].startswith("⚪ 2 DAGs: 1 of 2 recovered, 1 not recovered, but now failing")


async def test_taking_expected_back_owes_its_run_again(shift):
    (task,) = await fail(shift, "orders", log=BUG)
    accepted = await shift.fill_in(shift.posts()[0], "Expected", reason="retired")
    assert "unmute orders code-error" in str(accepted.forms[-1].blocks[0].text)
    assert task.run_id not in await shift.type("incidents")

    await shift.type("unmute orders code-error")
    assert task.run_id in await shift.type("incidents")
    assert shift.alerts()[0].startswith("⚪ orders: no longer expected, 1 run still owed")
    await rerun(shift, task)
    assert await shift.type("incidents") == "Nothing is open."
