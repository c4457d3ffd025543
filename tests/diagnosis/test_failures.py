"""Failed tasks: which one is named, how sure the answer is, and whether a retry helps."""

import pytest

from bot.airflow.model import DagDetails, TaskLog
from bot.airflow.queries import GetLog, GetSource, ListRuns, ListTaskInstances
from bot.core.errors import UserError
from bot.incidents.grouping import group_keys_of
from tests.diagnosis.scenery import (
    BUG,
    CUT_OFF,
    DAY,
    HOUR,
    LIBRARY,
    MINUTE,
    NOW,
    REFUSED,
    Scenery,
    log,
    raised,
)


@pytest.fixture(params=["3.3.2", "2.11.2"])
def airflow(request):
    return Scenery(request.param)


def add_zombie(airflow, dag_id, host="worker-1"):
    task = airflow.add_failure(dag_id, CUT_OFF, hostname=host)
    airflow.add_event("heartbeat timeout", task)
    return task


async def test_the_task_that_failed_first_is_named_first(airflow):
    run = airflow.add_run("orders", "failed", took=HOUR)
    airflow.add_task(run, "clean_up", "failed", log=BUG)
    airflow.add_task(run, "load", "failed", log=REFUSED, end=NOW - 30 * MINUTE)
    airflow.add_task(run, "publish", "upstream_failed")
    found = [(each.subject.task_id, each.cause) for each in (await airflow.why("orders")).findings]
    assert found == [("load", "network"), ("clean_up", "code-error")]


async def test_requests_do_not_grow_with_mapped_tasks(airflow):
    asked = {}
    for width in (30, 300, 3000):
        run = airflow.add_run(f"wide_{width}", "failed")
        for index in range(width):
            airflow.add_task(run, "convert", "failed", log=BUG, map_index=index)
        finding = await airflow.first(f"wide_{width}")
        asked[width] = (airflow.count(), airflow.count(GetLog), airflow.waves)
    assert asked[300] == asked[3000]
    assert asked[3000][0] == asked[30][0] + 1  # past one page, to count the task's own
    assert asked[30][1] == asked[3000][1] == 5
    assert "3,000 map indexes failed" in airflow.words
    assert finding.fixes[0].map_index is None


async def test_at_most_three_logs_are_read_in_a_run(airflow):
    run = airflow.add_run("orders", "failed")
    for number in range(5):
        airflow.add_task(run, f"load_{number}", "failed", log=BUG)
    await airflow.why("orders")
    assert airflow.count(GetLog) == 3
    assert "logs not read: load_3 and load_4" in airflow.words


async def test_a_failure_that_green_runs_have_followed_is_only_mentioned(airflow):
    airflow.add_history("orders", "success", "failed", "success")
    assert await airflow.causes("orders") == []
    assert "1 of its last 3 runs failed earlier" in airflow.words


async def test_a_backfill_of_an_old_date_that_has_just_failed_is_found(airflow):
    airflow.add_history("orders", *["success"] * 30)
    old = airflow.add_run(
        "orders", "failed", run_type="backfill", run_after=NOW - 90 * DAY, start=NOW - MINUTE
    )
    airflow.add_task(old, "load", "failed", log=REFUSED)
    assert (await airflow.first("orders")).subject.run_id == old.run_id


async def test_a_try_that_will_be_retried_needs_nobody(airflow):
    airflow.add_waiting("orders", "load", "up_for_retry", log=REFUSED, max_tries=2)
    finding = await airflow.first("orders")
    assert (finding.cause, finding.fixes, finding.alertable) == ("network", (), False)


@pytest.mark.parametrize(
    ("history", "text", "retry", "words"),
    [
        (["success"], REFUSED, "helps", "This failure is new"),
        (["success", "failed", "failed"], REFUSED, "unclear", "3 runs in a row"),
        (["success"], BUG, "futile", "This failure is new"),
    ],
)
async def test_history_corrects_the_outlook_of_a_retry(airflow, history, text, retry, words):
    airflow.add_history("orders", *history)
    airflow.add_failure("orders", text)
    assert (await airflow.first("orders")).retry == retry
    assert words in airflow.words


async def test_an_edit_between_the_last_success_and_the_failure_is_shown():
    airflow = Scenery()
    airflow.add_dag("orders", details=DagDetails(version=2))
    airflow.add_history("orders", "success", version=1)
    airflow.add_failure("orders", BUG, version=2)
    old, new = ("\n" * 10 + f"def load():\n    row['{key}']\n" for key in ("cur", "currency"))
    airflow.canned, airflow.sources["orders"] = {GetSource("orders", 1): old}, new
    await airflow.why("orders")
    assert "- row['cur']\n+ row['currency']" in airflow.words
    assert airflow.waves <= 4


async def test_a_log_seen_in_part_never_gives_high_confidence(airflow):
    airflow.add_failure("orders", TaskLog(text=REFUSED, complete=False))
    diagnosis = await airflow.why("orders")
    assert (diagnosis.findings[0].cause, diagnosis.findings[0].confidence) == ("network", "medium")
    assert "too large" in diagnosis.not_checked[0]


@pytest.mark.parametrize("unreadable", [ListRuns, ListTaskInstances])
async def test_what_could_not_be_read_is_not_called_healthy(airflow, unreadable):
    airflow.add_history("orders", "success")
    airflow.forbidden.add(unreadable)
    assert await airflow.causes("orders") == ["unknown"]


@pytest.mark.parametrize(
    ("other_hosts", "scope", "words"),
    [
        ([], "task", "this task's own memory"),
        (["worker-1"], "host", "suspect the worker"),
        (["worker-1", "worker-2"], "fleet", "on several hosts"),
    ],
)
async def test_a_zombie_is_narrowed_by_who_died_with_it(airflow, other_hosts, scope, words):
    add_zombie(airflow, "orders")
    airflow.add_failure("unrelated", BUG, hostname="worker-3")
    for number, host in enumerate(other_hosts):
        add_zombie(airflow, f"other_{number}", host)
    finding = await airflow.first("orders")
    assert (finding.cause, finding.confidence, finding.facts["scope"]) == ("zombie", "high", scope)
    assert words in airflow.words
    assert airflow.waves <= 4


async def test_a_neighbour_that_died_and_has_been_retried_still_counts(airflow):
    add_zombie(airflow, "orders")
    airflow.change(add_zombie(airflow, "other"), state="success", try_number=2)
    await airflow.why("orders")
    assert "1 other task died in the same minute" in airflow.words


async def test_the_heartbeat_timeout_of_an_earlier_try_makes_no_zombie(airflow):
    task = airflow.add_failure("orders", CUT_OFF, try_number=2)
    airflow.add_event("heartbeat timeout", task, try_number=1)
    assert await airflow.causes("orders") == ["unknown"]


async def test_a_release_without_heartbeat_events_still_shows_a_zombie():
    airflow = Scenery("2.7.3")
    airflow.add_failure("orders", CUT_OFF, end=NOW - HOUR)
    finding = await airflow.first("orders")
    assert (finding.cause, finding.confidence) == ("zombie", "medium")
    assert "2.7.3 does not record them" in airflow.words


async def test_a_run_marked_long_after_its_sensors_last_poke_names_who_did_it(airflow):
    run = airflow.add_run("orders", "failed", took=2 * HOUR)
    asleep = log("Starting attempt 1 of 1", "Rescheduling task, marking task as UP_FOR_RESCHEDULE")
    airflow.add_task(run, "wait", "failed", log=asleep, end=NOW - HOUR)
    airflow.add_event("patch_dag_run", run, owner="dana", extra='{"state": "failed"}')
    finding = await airflow.first("orders")
    assert (str(finding.summary), finding.fixes[0].remedy) == ("wait was marked failed by dana", "resume")


@pytest.mark.parametrize(
    ("event", "cause"),
    [("stuck in queued tries exceeded", "stuck-queued"), ("state mismatch", "executor-state-mismatch")],
)
async def test_a_task_that_never_started_is_explained_by_the_event_log(airflow, event, cause):
    airflow.add_event(event, airflow.add_failure("orders", "", start=None))
    assert await airflow.causes("orders") == [cause]


@pytest.mark.parametrize(("others_fail", "causes"), [(True, ["zombie", "overload"]), (False, ["zombie"])])
async def test_overload_is_a_hint_only_where_a_crowd_fails_more_often(airflow, others_fail, causes):
    add_zombie(airflow, "orders")
    crowd = airflow.add_run("wide", "failed")
    for index in range(12):
        airflow.add_task(crowd, "part", "failed" if others_fail and index % 2 else "success", map_index=index)
    for minutes in range(10, 40, 5):
        airflow.add_task(airflow.add_run("calm", start=NOW - minutes * MINUTE), "load")
    assert await airflow.causes("orders") == causes


async def test_a_question_about_a_task_ignores_failures_that_do_not_concern_it(airflow):
    airflow.add_dag("orders", tasks=["extract", "load"])
    run = airflow.add_run("orders", "failed")
    airflow.add_task(run, "extract")
    airflow.add_task(run, "load", "failed", log=BUG)
    assert await airflow.causes("orders", None, "EXTRACT") == []
    assert await airflow.causes("orders", None, "load") == ["code-error"]


async def test_a_run_id_is_taken_as_a_url_leaves_it(airflow):
    task = airflow.add_failure("orders", BUG)
    assert await airflow.causes("orders", task.run_id.replace("+", " ")) == ["code-error"]


@pytest.mark.parametrize(
    ("run_id", "task_id", "message"),
    [
        ("nightly", None, "no run nightly. Its latest are: scheduled__"),
        (None, "laod", r"Did you mean load\?"),
    ],
)
async def test_an_unknown_run_or_task_is_refused_with_the_known_ones(airflow, run_id, task_id, message):
    airflow.add_failure("orders", BUG)
    with pytest.raises(UserError, match=message):
        await airflow.why("orders", run_id, task_id)


async def test_tasks_that_miss_the_date_of_one_run_are_one_incident():
    airflow = Scenery()
    run = airflow.add_run("orders", "failed", logical_date=None)
    airflow.add_task(run, "export", "failed", log=raised("UndefinedError: 'ds' is undefined"))
    airflow.add_task(run, "load", "failed", log=raised("KeyError: 'logical_date'"))
    first, second = (await airflow.why("orders")).findings
    assert first.cause == "run-input-missing"
    assert group_keys_of(LIBRARY, first).run == group_keys_of(LIBRARY, second).run


async def test_a_provider_is_not_blamed_for_the_exit_code_of_a_command(airflow):
    text = raised("AirflowException: Bash command failed. The command returned a non-zero exit code 3.")
    operator = "/usr/lib/python3.12/site-packages/airflow/providers/standard/operators/bash.py"
    airflow.add_failure("orders", text.replace("/opt/airflow/dags/orders.py", operator))
    await airflow.why("orders")
    assert "code 3" in airflow.words
    assert "no frame is in your code" not in airflow.words
