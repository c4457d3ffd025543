"""Roles and outcomes, on evidence recorded from real Airflows by tests/live/test_outcomes.py."""

from dataclasses import replace

import pytest

from bot.advice.as_json import diagnosis_json, json_text
from bot.airflow.model import Task
from bot.airflow.queries import GetLog, ListEvents
from bot.diagnosis.outcomes.runs import latest_finished, outcome_of
from bot.diagnosis.outcomes.trigger_rules import state_forced_on
from bot.diagnosis.queries import known_runs
from bot.diagnosis.recording import from_json
from tests.diagnosis.scenery import BUG, DAY, HOUR, MINUTE, NOW, Scenery
from tests.diagnosis.staged import causes_in
from tests.diagnosis.staged_outcomes import SCENES, scene_of
from tests.diagnosis.test_replay import LIBRARY, Recorded, adviser_for, diagnosis_of, file_of
from tests.support.runtime import words_of

STAGED = [(major, name) for major in (3, 2) for name in SCENES]


def outcome_in(major, name):
    question, evidence = from_json(file_of(major, f"outcomes_{name}").read_bytes(), LIBRARY)
    return outcome_of(evidence, latest_finished(known_runs(evidence, question.dag_id)))


@pytest.mark.parametrize(("major", "name"), STAGED)
def test_the_outcome_the_causes_and_the_words(major, name, snapshot):
    scene, diagnosis = scene_of(major, name), diagnosis_of(major, f"outcomes_{name}")
    assert (outcome_in(major, name).kind, causes_in(diagnosis)) == (scene.kind, scene.causes.split())
    answer = adviser_for(major).answer(replace(diagnosis, not_checked=()))
    if not diagnosis.findings or (
        diagnosis.findings[0].subject.kind == "run" and not diagnosis.findings[0].root
    ):
        assert words_of(answer) == snapshot


@pytest.mark.parametrize("major", [3, 2])
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("teardown_fails", "so what create_cluster set up may still be running"),
        ("teardown_fails_the_run", "The run did its work, so the data is there."),
        ("torn_down", "Its teardown undoes create_cluster"),
        ("watcher", "watcher then failed too"),
        ("notified", "notify_team runs even so (trigger_rule=one_failed)"),
        ("fallback", "fetch_live failed, and read_snapshot did the work"),
        ("either_source", "This run needs no retry."),
        ("fail_fast", "fail_fast then stopped export"),
        ("past_date", "for an older date, 2025-03-01 00:00 UTC. That is the last good data."),
        ("run_marked", "admin marked"),
    ],
)
def test_a_failure_is_put_in_its_place(major, name, words):
    assert words in words_of(adviser_for(major).answer(diagnosis_of(major, f"outcomes_{name}")))


@pytest.mark.parametrize(("major", "name"), STAGED)
async def test_a_healthy_answer_takes_three_waves_and_any_other_four(major, name):
    recorded = Recorded(major, f"outcomes_{name}")
    diagnosis = await recorded.diagnose()
    assert recorded.waves <= (4 if diagnosis.findings else 3) + (name == "past_date")
    assert diagnosis.findings or recorded.unrecorded == []


@pytest.mark.parametrize("major", [3, 2])
def test_each_trigger_rule_is_played_as_airflow_plays_it(major):
    outcome = outcome_in(major, "every_rule")
    joins = outcome.graph.children["passed"]
    foreseen = {name: state_forced_on(outcome.graph, name, outcome.states) or "success" for name in joins}
    assert len(joins) == 10
    assert foreseen == {each.task_id: each.state for each in outcome.instances if each.task_id in joins}


async def test_without_the_event_log_a_marked_task_is_known_by_its_own_log():
    diagnosis = await Recorded(2, "outcomes_task_marked", forbidden=ListEvents).diagnose()
    assert "probably marked by hand" in str(diagnosis.remarks[0].text)


async def test_a_login_that_may_not_read_logs_is_told_what_that_costs():
    diagnosis = await Recorded(3, "outcomes_swallowed", forbidden=GetLog).diagnose()
    assert (diagnosis.remarks, [gap.split(" (")[0] for gap in diagnosis.not_checked]) == (
        (),
        ["green tasks' logs"],
    )


@pytest.mark.parametrize("excerpts", ["none", "exception-type"])
def test_excerpts_keeps_a_swallowed_traceback_out(excerpts):
    diagnosis, adviser = diagnosis_of(3, "outcomes_swallowed"), adviser_for(3)
    for shown, has_text in ((diagnosis, True), (diagnosis.limited_to(excerpts), False)):
        forms = words_of(adviser.answer(shown)), json_text(diagnosis_json(shown, adviser))
        assert [("currency" in form, "traceback" in form) for form in forms] == [(has_text, True)] * 2


async def test_a_sensor_that_gives_up_in_every_run_is_shown_without_an_alert():
    airflow = Scenery()
    airflow.add_dag("sales", tasks=[Task(task_id="wait", operator="FileSensor", downstream=("load",))])
    for days in (3, 2, 1):
        run = airflow.add_run("sales", start=NOW - days * DAY)
        airflow.add_task(run, "wait", "skipped", try_number=1)
        airflow.add_task(run, "load", "skipped")
    assert not (await airflow.first("sales")).alertable
    assert "its last 3 runs are green, but skipped load" in airflow.words


async def test_a_failure_that_a_fallback_covers_holds_up_no_other_dag():
    airflow = Scenery()
    tasks = [
        Task(task_id="fetch", downstream=("use_cache", "load")),
        Task(task_id="use_cache", trigger_rule="all_failed", downstream=("load",)),
        Task(task_id="load", trigger_rule="one_success"),
    ]
    airflow.add_dag("orders", tasks=tasks)
    run = airflow.add_run("orders", "running", start=NOW - 5 * MINUTE)
    airflow.add_task(run, "fetch", "failed", log=BUG)
    airflow.add_task(run, "use_cache")
    airflow.add_task(run, "load", "running")
    airflow.add_sensor("report", "orders", date=run.logical_date)
    assert await airflow.causes("report") == []


async def test_a_string_of_skips_is_told_once_whichever_of_its_runs_ended_last():
    airflow = Scenery()
    airflow.add_dag("orders")
    sensor = Task(task_id="wait", operator="FileSensor", downstream=("load",))
    airflow.tasks["orders"] = (sensor, Task(task_id="load"))
    for age, state in zip(range(5, 0, -1), ["success"] * 3 + ["skipped"] * 2, strict=True):
        run = airflow.add_run("orders", start=NOW - age * DAY, took=36 * HOUR if age == 2 else MINUTE)
        airflow.add_task(run, "wait", state, operator="FileSensor", try_number=1)
        airflow.add_task(run, "load", state)
    assert causes_in(await airflow.why("orders")) == ["keeps-skipping"]
