"""Seen before: counts, patterns, the record of retries, notes and corrections."""

import pytest

from bot.core.errors import UserError
from tests.incidents.harness import ANALYST, BUG, OTHER_BUG, REFUSED, traceback
from tests.incidents.test_changes import GOOD, broken, deploy, raised_in, run, working

FLAKY = traceback("ValueError: the ledger is not closed")


async def fails(bot, log, dag_id="orders"):
    task = bot.airflow.add_failure(dag_id, log)
    await bot.polls()
    return task


async def a_week_passes(bot):
    await bot.passes(steps=1, days=7, seconds=-70)


async def test_a_weekly_failure_that_retries_cured_outweighs_the_runbook(start):
    bot = await start()
    for _ in range(3):
        bot.rerun(await fails(bot, FLAKY))
        await bot.polls()
        await a_week_passes(bot)
    await fails(bot, FLAKY)
    for answer in (bot.alerts()[-1], await bot.type("why orders")):
        assert (
            "The 4th time in 30 days, always on a Monday near 10:00 UTC. The last was incident 3." in answer
        )
        assert "A retry should help. A retry worked 3 times of 3." in answer
    assert f"https://chat.test/C0ALERTS/{bot.chat.sent.index(bot.posts()[2])}" in repr(
        bot.posts()[-1].message
    )

    await fails(bot, OTHER_BUG)
    assert "time in 30 days" not in bot.alerts()[-1], "another error has no history"


async def test_retries_that_never_worked_outweigh_it_too(start):
    bot = await start()
    for _ in range(2):
        bot.rerun(await fails(bot, REFUSED), "failed", REFUSED)
        await bot.polls()
        await bot.passes(steps=1, minutes=5)
        bot.succeeds("orders")
        await bot.polls()
        await bot.passes(steps=1, hours=5)
    await fails(bot, REFUSED)
    assert "The 3rd time in 30 days. The last" in bot.alerts()[-1]
    assert "A retry alone will not help. A retry worked 0 times of 2." in bot.alerts()[-1]


@pytest.mark.parametrize("excerpts", ["masked", "none"])
async def test_a_note_and_a_correction_come_back_masked(start, excerpts):
    bot = await start(f'excerpts = "{excerpts}"')
    await fails(bot, BUG)
    await bot.fill_in(bot.posts()[0], "Wrong cause?", cause="bad-input", note="the feed lost a column")
    await bot.fill_in(bot.posts()[0], "Resolve", note="Reloaded it with password=hunter22 <!here>")
    await bot.passes(steps=1, hours=3)
    await fails(bot, BUG)
    alert, history = bot.alerts()[-1], await bot.type("history orders")
    assert "Someone corrected the cause then, to bad-input." in alert
    shown = [each in alert for each in ("the feed lost a column", "What mended it before: Reloaded it with")]
    assert [*shown, "Reloaded" in history] == [excerpts == "masked"] * 3
    assert "hunter22" not in alert + history


async def test_a_note_that_is_too_long_is_handed_back(bot):
    await fails(bot, BUG)
    form = (await bot.fill_in(bot.posts()[0], "Resolve", note="so " * 200)).forms[-1]
    assert form.blocks[1].initial.count("so") == 200


async def test_history_lists_causes_and_endings_for_readers_only(start, snapshot):
    bot = await start('[[fixes.readers]]\ndags = "payroll"\nwho = "U0PAYROLL1"')
    bot.rerun(await fails(bot, REFUSED))
    await fails(bot, REFUSED, "payroll")
    await bot.passes(steps=1, hours=3)
    await fails(bot, BUG)
    assert await bot.type("history ORDERS", ANALYST) == snapshot
    with pytest.raises(UserError, match="not allowed"):
        await bot.type("history payroll", ANALYST)
    with pytest.raises(UserError, match="no DAG called ordres"):
        await bot.type("history ordres")


async def cured_twice_by_a_retry(bot, log):
    for _ in range(2):
        bot.rerun(await fails(bot, log))
        await bot.polls()
        await bot.passes(steps=1, hours=3)


@pytest.mark.parametrize("minutes", [0, 3])
async def test_a_rerun_after_an_edit_is_no_retry_that_worked(bot, minutes):
    await working(bot)
    for number in range(2):
        task = run(bot.airflow, "orders", FLAKY)
        await bot.polls()
        deploy(bot.airflow, ["orders"], f"{GOOD}\nMENDED = {number}\n")
        await bot.passes(steps=minutes, minutes=minutes)
        bot.rerun(task)
        await bot.passes(steps=3, minutes=3)
        await bot.passes(steps=1, hours=3)
    await fails(bot, FLAKY)
    assert "The 3rd time" in bot.alerts()[-1]
    assert "A retry should help" not in bot.alerts()[-1]
    assert "after a change" in bot.alerts()[-1]


async def test_history_does_not_overrule_a_bad_deploy(bot):
    deploy(bot.airflow, ["orders"], GOOD)
    await cured_twice_by_a_retry(bot, raised_in("orders.py"))
    await broken(bot)
    assert "new since an edit" in bot.alerts()[-1]
    assert "A retry alone will not help" in bot.alerts()[-1]


async def test_history_does_not_overrule_three_failures_in_a_row(bot):
    await cured_twice_by_a_retry(bot, FLAKY)
    for _ in range(3):
        await fails(bot, FLAKY)
    assert "A retry should help" not in bot.alerts()[-1]
