"""`why` on DAGs with teardowns, watchers, fallbacks and skips, staged on a real Airflow all at once.

With DAGMEDIC_TEST_RECORD=1 the evidence is saved for tests/diagnosis/test_outcomes.py.
"""

import asyncio
from functools import partial

import pytest

from bot.demo.airflow.stage import run_path, wait_for
from bot.diagnosis.recording import Question
from tests.diagnosis.staged import causes_in
from tests.diagnosis.staged_outcomes import SCENES, dag_id_of, scene_of
from tests.live.test_rules import ask
from tests.support.bot import running_bot
from tests.support.replica import eventually

pytestmark = pytest.mark.live

DAG_IDS = sorted({dag_id_of(name) for name in SCENES})
DAILY = ("outcomes_past_date", "outcomes_latest_only")
ALERTED = {
    "teardown_fails": "the clean-up delete_cluster failed",
    "fallback": "read_snapshot did the work",
    "watcher": "load failed",
    "fail_fast": "load failed",
}
PAUSED = "outcomes_switched_off"
IMPATIENT = f"""
[diagnosis]
late_after = "2s"
[alerts]
look_after = "2s"
sweep_every = "3s"
critical_dags = ["{PAUSED}"]
[[alerts.routes]]
dags = ["{PAUSED}", "outcomes_skipped_index"]
[[alerts.routes]]
mode = "off"
"""
MENDED = {"conf": {"mended": True}}


def wait_until_idle(airflow):
    def busy():
        runs = airflow.api.get("/dags/~/dagRuns", state=["queued", "running"], limit=100)["dag_runs"]
        return [run["dag_id"] for run in runs if run["dag_id"] in DAG_IDS]

    wait_for("every run to end", busy, lambda dag_ids: not dag_ids, timeout=900)


def run_once(airflow):
    airflow.unpause(*DAG_IDS)
    for dag_id in DAG_IDS:
        if dag_id not in DAILY:
            airflow.trigger(dag_id, "first", **(MENDED if dag_id == "outcomes_stopped_working" else {}))
    for run_id in ("second", "third"):
        airflow.trigger("outcomes_stopped_working", run_id, **MENDED)
        airflow.trigger("outcomes_second_try", run_id)
    wait_for("the daily runs", lambda: all(map(airflow.runs, DAILY)))
    wait_until_idle(airflow)


def go_on(airflow):
    for dag_id in DAILY:
        airflow.trigger(dag_id, "last_march", logical_date="2025-03-01T00:00:00Z", **MENDED)
    for run_id in ("fourth", "fifth"):
        airflow.trigger("outcomes_stopped_working", run_id)
    mark = {"new_state": "success", **({"dry_run": False} if airflow.major == 2 else {})}
    airflow.api.call("PATCH", f"{run_path('outcomes_task_marked', 'first')}/taskInstances/load", mark)
    airflow.api.call("PATCH", run_path("outcomes_run_marked", "first"), {"state": "success"})
    wait_until_idle(airflow)


def ask_all(airflow, names):
    questions = {f"outcomes_{name}": Question(dag_id_of(name), None, SCENES[name].task_id) for name in names}
    return asyncio.run(ask(airflow, questions))


@pytest.fixture(scope="module")
def answers(airflow, between_daily_runs):
    with airflow.dags("outcomes", *DAG_IDS, PAUSED):
        run_once(airflow)
        go_on(airflow)
        yield ask_all(airflow, SCENES)


@pytest.mark.parametrize("name", SCENES)
def test_the_causes_are_named_in_order(airflow, answers, name):
    assert causes_in(answers[f"outcomes_{name}"]) == scene_of(airflow.major, name).causes.split()


@pytest.mark.usefixtures("answers")
async def test_each_trouble_is_one_alert(airflow, tmp_path):
    async with running_bot(tmp_path, airflow.environment()) as bot:
        for name, words in ALERTED.items():
            await bot.callback(dag_id=dag_id_of(name), run_id="first")
            await bot.slack.wait_for_message(lambda each, n=name, w=words: n in each.text and w in each.text)
        await bot.slack.on_call.ask("/airflow why outcomes_swallowed", "KeyError: 'currency'")
        alerts = [each.text for each in bot.slack.messages() if not each.ephemeral]
        assert len(alerts) == 3
        # These two come from one file and fail alike, so they share an alert.
        assert any("outcomes_watcher" in text and "outcomes_fail_fast" in text for text in alerts)


@pytest.mark.usefixtures("answers")
async def test_a_retry_sets_up_again_what_was_torn_down(airflow, tmp_path):
    async with running_bot(tmp_path, airflow.environment()) as bot:
        await bot.callback(dag_id="outcomes_torn_down", run_id="first")
        alert = await bot.slack.wait_for_message("outcomes_torn_down")
        preview = await (await bot.slack.on_call.click(alert, "fix:retry")).modal("must be set up again")
        await bot.slack.on_call.submit(preview)
        await bot.slack.wait_for_reply(alert, "load failed again", within=300)
    await asyncio.to_thread(wait_until_idle, airflow)
    tasks = [
        airflow.task("outcomes_torn_down", "first", name)
        for name in ("create_cluster", "load", "delete_cluster")
    ]
    assert [each["try_number"] for each in tasks] == [2, 2, 2]
    assert tasks == sorted(tasks, key=lambda each: each["start_date"])


def start_afresh(airflow):
    airflow.api.call("DELETE", run_path("outcomes_skipped_index", "first"))
    airflow.unpause(PAUSED)
    wait_for("a green run", lambda: [run for run in airflow.runs(PAUSED) if run["state"] == "success"])


async def has_swept(bot):
    """What goes wrong before then belongs to the startup summary."""
    _, state = await bot.runtime.polls.get("default")
    return state.swept_once


@pytest.mark.usefixtures("answers")
async def test_the_poll_finds_a_skipped_join_and_a_critical_dag_that_is_paused(airflow, tmp_path):
    await asyncio.to_thread(start_afresh, airflow)
    settings = airflow.environment() | {"DAGMEDIC_POLL_SECONDS": "3"}
    async with running_bot(tmp_path, settings, toml=IMPATIENT) as bot:
        await eventually(partial(has_swept, bot), "the first sweep")
        await asyncio.to_thread(airflow.pause, PAUSED)
        await asyncio.to_thread(airflow.trigger, "outcomes_skipped_index", "second")
        await bot.slack.wait_for_message("publish was skipped by accident", within=240)
        alert = await bot.slack.wait_for_message("missed the run that was due", within=240)
        assert "admin paused it" in alert.text
