"""Tasks that wait for a person, states that the bot does not know, and waits that nothing explains."""

from types import SimpleNamespace

import pytest

from bot.airflow.model import Dependency, RequiredAction
from bot.airflow.queries import ListRequiredActions
from bot.detection.candidates import Candidate
from bot.detection.checks import ask_about
from bot.diagnosis.examine import examine
from tests.diagnosis.scenery import HOUR, MINUTE, NOW, Scenery, log
from tests.reports.asking import add_hourly, eta, status


def add_question(airflow, state="awaiting_input", waited=HOUR):
    task = airflow.add_waiting("ledger", "sign_off", state, waited)
    question = RequiredAction(
        task_id="sign_off", subject="Publish March?", options=("Approve", "Reject"), assigned_users=("dana",)
    )
    airflow.required_actions[task.run_id] = [question]
    return task


def add_busy_sibling(airflow, task):
    run = airflow.runs[task.dag_id, task.run_id]
    airflow.add_task(run, "other", "running", start=NOW, log=log("working"))


async def alert_about(airflow, task):
    scope = Candidate("stall", task.dag_id, task.run_id).scope
    suspect = SimpleNamespace(reason="stall", dag_id=task.dag_id, scope=scope, detail="waiting")
    finding, _ = await examine(
        lambda evidence: ask_about(evidence, suspect, is_only_deployment=True, is_named=True),
        airflow,
        airflow.rule_config,
    )
    return finding and finding.cause


@pytest.mark.parametrize(("version", "state"), [("3.3.2", "awaiting_input"), ("3.1.8", "deferred")])
async def test_a_question_is_shown_with_a_link_to_answer_it(version, state):
    airflow = Scenery(version)
    add_busy_sibling(airflow, add_question(airflow, state))
    assert await airflow.causes("ledger") == ["awaiting-approval"]
    assert airflow.waves <= 4
    for words in ("It asks: Publish March?", "Approve and Reject", "Only dana may", "Answer it in Airflow"):
        assert words in airflow.words
    assert "retry" not in airflow.words


async def test_a_question_is_withheld_with_log_text():
    airflow = Scenery()
    add_question(airflow)
    assert "March" not in repr((await airflow.why("ledger")).limited_to("none"))


async def test_the_state_is_enough_when_the_question_may_not_be_read():
    airflow = Scenery()
    add_question(airflow)
    airflow.forbidden.add(ListRequiredActions)
    assert await airflow.causes("ledger") == ["awaiting-approval"]
    assert "questions that wait for a person" in airflow.words


async def test_a_deferred_task_with_no_question_is_only_waiting():
    airflow = Scenery("3.1.8")
    airflow.add_waiting("ledger", "wait", "deferred")
    assert await airflow.causes("ledger") == []


@pytest.mark.parametrize(("waited", "alert"), [(MINUTE, None), (HOUR, "awaiting-approval")])
async def test_a_question_is_alerted_once_it_has_stood_for_a_while(waited, alert):
    airflow = Scenery()
    assert await alert_about(airflow, add_question(airflow, waited=waited)) == alert


@pytest.mark.parametrize("of", ["task", "run"])
async def test_a_state_that_is_not_known_reads_as_healthy_nowhere(of):
    airflow = Scenery()
    add_hourly(airflow, "ledger", "success")
    task = airflow.add_waiting(
        "ledger", "load", "hibernating" if of == "task" else "running", log=log("busy")
    )
    add_busy_sibling(airflow, task)
    if of == "run":
        airflow.change(airflow.runs["ledger", task.run_id], state="hibernating")
    for question in (["ledger"], ["ledger", task.run_id]):
        assert await airflow.causes(*question) == ["unknown"]
        assert "hibernating, a state that dagmedic does not know" in airflow.words
    assert await alert_about(airflow, task) == "unknown"
    assert "hibernating" in (await status(airflow)).words
    assert (await eta(airflow, "ledger")).json["state"] == "blocked"


@pytest.mark.parametrize(
    ("waited", "causes", "alert"), [(1, [], None), (5, ["unknown"], None), (20, ["unknown"], "unknown")]
)
async def test_a_task_left_scheduled_is_not_healthy_while_others_run(waited, causes, alert):
    airflow = Scenery()
    task = airflow.add_waiting("ledger", "load", "scheduled", waited * MINUTE)
    add_busy_sibling(airflow, task)
    airflow.dependencies["ledger", task.run_id, "load", -1] = [Dependency(name="Ready To Go", reason="")]
    assert await airflow.causes("ledger") == causes
    assert ("Ready To Go" in airflow.words) == bool(causes)
    assert await alert_about(airflow, task) == alert


async def test_a_task_just_back_from_a_long_retry_delay_is_not_stuck():
    airflow = Scenery()
    task = airflow.add_waiting("ledger", "load", "scheduled", HOUR, end=NOW - 30 * MINUTE)
    add_busy_sibling(airflow, task)
    assert await airflow.causes("ledger") == []
