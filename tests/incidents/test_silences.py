"""Mutes, expected causes and feedback."""

import json
from datetime import timedelta

import pytest

from bot.chat.commands.mute import length_and_reason
from bot.core.errors import UserError
from bot.diagnosis.recording import replay
from bot.parsing.words import words
from tests.incidents.harness import ANALYST, BUG, LIBRARY, OPERATOR, REFUSED
from tests.support.terminal import dagmedic


async def test_a_mute_holds_alerts_and_posts_what_is_still_wrong_at_its_end(start, airflow, database_url):
    for dag_id in ("sales_eu", "sales_us", "orders"):
        airflow.add_dag(dag_id)
    bot = await start(database_url=database_url)
    assert "It matches 2 DAGs" in await bot.type("mute Sales_* 2h warehouse upgrade")
    tasks = [airflow.add_failure(dag_id, BUG) for dag_id in airflow.dags]
    await bot.polls()
    bot.rerun(tasks[0])
    await bot.passes(hours=1)
    (alert,) = bot.alerts()
    assert "orders" in alert
    handover = await bot.type("incidents")
    assert "Mutes about to end\n• Sales_* until" in handover
    assert f"by {OPERATOR}: warehouse upgrade" in handover

    await bot.passes(hours=1)
    _, held = bot.alerts()
    assert "sales_us" in held


async def test_unmute_posts_at_once(bot, airflow):
    await bot.type("mute default/orders 7d")
    airflow.add_failure("orders", BUG)
    await bot.polls()
    assert not bot.alerts()
    with pytest.raises(UserError, match="There are: default/orders"):
        await bot.type("unmute refunds")
    await bot.type("unmute `orders`")
    assert len(bot.alerts()) == 1


@pytest.mark.parametrize(
    ("typed", "hours", "reason"),
    [
        ("2h upgrade", 2, "upgrade"),
        ("for 2 hours, it's the upgrade", 2, "it's the upgrade"),
        ("1h 30m", 1.5, ""),
        ("for a day 3 tables move", 24, "3 tables move"),
        ('"planned work"', 1, "planned work"),
        ("", 1, ""),
    ],
)
def test_a_length_as_people_type_it(typed, hours, reason):
    assert length_and_reason(words(typed)) == (timedelta(hours=hours), reason)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("mute", "Which DAGs"),
        ("mute orders 2", "cannot read 2 as a length"),
        ("mute orders until Friday", "cannot read until"),
        ("mute orders -2h", "cannot read"),
        ("mute orders 0m", "up to 30 days"),
        ("mute orders 52w", "up to 30 days"),
        ("mute prod/orders 1h", "no deployment called prod"),
        ("unmute", "Which mute"),
        ("incidents 7", "no incident 7"),
        ("incidents 99999999999999999999999", "no incident"),
        ("incidents prod", "no deployment called prod"),
    ],
)
async def test_what_cannot_be_understood_is_refused_with_the_reason(bot, line, message):
    with pytest.raises(UserError, match=message):
        await bot.type(line)


async def test_only_operators_mute_unless_there_are_none(bot, start):
    with pytest.raises(UserError, match="Only operators"):
        await bot.type("mute * 1h", ANALYST)
    bot = await start(DAGMEDIC_OPERATORS="")
    assert "Muted *" in await bot.type("mute * 1h", ANALYST)


async def test_expected_accepts_one_cause_on_one_dag_for_good(bot, airflow):
    airflow.add_failure("orders", BUG)
    await bot.polls()
    await bot.fill_in(bot.posts()[0], "Expected", reason="retired feed, password=hunter2secret")
    await bot.passes(days=60)
    airflow.add_failure("orders", BUG)
    await bot.polls()
    (alert,) = bot.alerts()
    assert f"marked as expected by {OPERATOR}\n" in alert
    handover = await bot.type("incidents")
    assert f"code-error on orders, by {OPERATOR}: retired feed" in handover
    assert "hunter2secret" not in handover

    airflow.add_failure("orders", REFUSED)
    airflow.add_failure("refunds", BUG)
    await bot.polls()
    assert len(bot.alerts()) == 3


async def test_taking_expected_back_raises_a_condition_that_still_lasts(bot, airflow):
    airflow.break_file("old.py", "SyntaxError: invalid syntax")
    await bot.polls()
    await bot.fill_in(bot.posts()[0], "Expected", reason="kept as an example")
    await bot.passes(hours=2)
    await bot.type("unmute old.py")
    await bot.polls()
    assert [alert[0] for alert in bot.alerts()] == ["⚪", "🔴"]


async def test_a_tag_accepts_a_cause(start, airflow):
    airflow.add_dag("orders", tags=("dagmedic:expect:code-error",))
    bot = await start()
    for log in (BUG, REFUSED):
        airflow.add_failure("orders", log)
        await bot.polls()
    (alert,) = bot.alerts()
    assert "warehouse" in alert


async def test_a_wrong_cause_is_exported_with_evidence_that_replays(bot, airflow, tmp_path):
    airflow.add_failure("orders", BUG)
    await bot.polls()
    for note in ("first thought", "the feed was empty"):
        await bot.fill_in(bot.posts()[0], "Wrong cause?", ANALYST, cause="data-missing", note=note)

    environment = {"DAGMEDIC_DATABASE_URL": f"sqlite:///{tmp_path}/dagmedic.db"}
    ran = await dagmedic("feedback", "--recordings", str(tmp_path / "out"), environment=environment)
    report = json.loads(ran.out)
    assert (report["said"], report["right_cause"]) == ("code-error", "data-missing")
    assert (report["author"], report["note"]) == (ANALYST, "the feed was empty")
    assert replay(tmp_path / "out" / "feedback-1.json", LIBRARY).findings[0].cause == "code-error"

    (tmp_path / "strict.toml").write_text('excerpts = "none"')
    strict = await dagmedic("feedback", "--config", str(tmp_path / "strict.toml"), environment=environment)
    assert "code-error" in strict.out
    assert "customer_id" not in strict.out


async def test_one_expected_map_index_does_not_silence_another_cause(start, airflow):
    airflow.add_dag("orders", tags=("dagmedic:expect:code-error",))
    bot = await start()
    run = airflow.add_run("orders", "failed")
    for index, log in enumerate((BUG, REFUSED)):
        airflow.add_task(run, "load", "failed", map_index=index, log=log)
        await bot.polls()
    (alert,) = bot.alerts()
    assert "refused" in alert


async def test_many_expected_map_indexes_stay_quiet(start, airflow):
    airflow.add_dag("orders", tags=("dagmedic:expect:code-error",))
    bot = await start()
    run = airflow.add_run("orders", "failed")
    for index in range(60):
        airflow.add_task(run, "load", "failed", map_index=index, log=BUG)
    await bot.polls()
    assert bot.alerts() == []


@pytest.mark.parametrize(
    ("tags", "toml"),
    [
        (("dagmedic:expect:network",), ""),
        ((), '[[alerts.routes]]\ndags = "flaky"\ncauses = "network"\nmode = "off"'),
    ],
)
async def test_a_cause_that_is_only_presumed_silences_nothing(start, airflow, tags, toml):
    airflow.add_dag("flaky", tags=tags)
    bot = await start(toml)
    for number in range(35):
        airflow.add_failure(f"mart_{number:03}", REFUSED)
    await bot.polls()
    airflow.add_failure("flaky", BUG)
    await bot.polls()
    (alert,) = bot.alerts()
    assert "36 DAGs" in alert
