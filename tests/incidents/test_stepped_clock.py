from datetime import timedelta

import pytest

from tests.incidents.harness import BUG


@pytest.mark.parametrize("hours", [-1, 1])
@pytest.mark.parametrize("whose", ["the bot's", "Airflow's", "both"])
async def test_failures_and_stalls_are_still_found(bot, airflow, clock, hours, whose):
    airflow.add_task(airflow.add_run("refunds", "running"), "load", "scheduled", pool="gone")
    await bot.polls()
    step = timedelta(hours=hours)
    if whose != "Airflow's":
        clock.advance(hours=hours)
    airflow.now = lambda: clock() + {"the bot's": -step, "Airflow's": step, "both": timedelta()}[whose]
    airflow.add_failure("orders", BUG)
    await bot.passes(minutes=1)
    assert any("KeyError" in each for each in bot.alerts())
    assert timedelta() <= (await bot.service.polls.lag())["default"] < timedelta(minutes=1)

    airflow.add_task(airflow.add_run("stock", "running"), "load", "scheduled", pool="lost")
    await bot.passes(minutes=7)
    assert any("lost" in each for each in bot.alerts())


@pytest.mark.parametrize("seconds", [20, 3600])
async def test_the_poll_lag_is_zero_just_after_a_step_back(bot, clock, seconds):
    await bot.polls()
    clock.advance(seconds=-seconds)
    assert await bot.service.polls.lag() == {"default": timedelta()}
