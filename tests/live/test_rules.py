"""`why` on incidents staged on a real Airflow, all at once, beside their healthy look-alikes.

With DAGMEDIC_TEST_RECORD=1 the evidence is saved for the replay tests in tests/diagnosis.
"""

import asyncio
import os
import re
from contextlib import contextmanager
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from bot.core.masking import Masker
from bot.demo.airflow.stage import run_path, wait_for
from bot.deployments.fleet import connect, fleet_of
from bot.diagnosis.recording import Question, to_json
from bot.diagnosis.why import why
from bot.runbooks import Library
from bot.settings.diagnosis import DiagnosisSettings
from bot.settings.load import load_settings
from tests.diagnosis.staged import CASES, RECORDINGS, causes_in
from tests.support.servers import DAGS

pytestmark = pytest.mark.live

IMPATIENT = DiagnosisSettings(hung_margin="20s", hung_factor=1)
POOLS = ("rules_roomy", "rules_ledger", "rules_crm")
SCHEDULED = (
    "zombie revived healthy orders killed mapped masked gave_up slow_task instant skipped cut_short branch "
    "moving_start trailing_start future_start caught_up flood report wrong_hour uploads patient hen egg past"
)
BY_HAND = (
    "hung busy behind_hung behind_busy no_pool one_task one_copy one_run side_by_side slow_run marked "
    "grown empty future_run unscheduled slow_file broken_file removed_file"
)
DEPLOYS = {
    "slow_file": "\nimport time\n\ntime.sleep(90)\n",
    "broken_file": "\nimport billing_helpers\n",
    "grown": "    load_returns()\n",
}
FINISHED = {
    "success": "healthy fed revived masked instant skipped cut_short branch trailing_start empty",
    "failed": "orders killed mapped gave_up slow_task zombie slow_run past",
}
# Before 2.9, the event log names no run, and Airflow pauses no DAG of its own accord.
BEFORE_2_9 = {"marked": "unknown", "gave_up": "code-error"}
SENSORS = "report wrong_hour patient hen egg"


def dag_ids(names):
    return [f"rules_{name}" for name in names.split()]


@contextmanager
def staged(airflow):
    for pool in POOLS:
        airflow.api.request("POST", "/pools", {"name": pool, "slots": 1})
    try:
        with airflow.dags("rules", *dag_ids(f"{SCHEDULED} {BY_HAND} overlap")):
            try:
                set_going(airflow)
                go_on(airflow)
                let_the_zombie_retry(airflow)
                wait_until_visible(airflow)
                yield
            finally:
                stop_sleepers(airflow)
    finally:
        airflow.remove_files("rules_never_parsed.py")
        for pool in POOLS:
            airflow.api.request("DELETE", f"/pools/{pool}")


def stop_sleepers(airflow):
    """Once its file is gone, Airflow 2 can neither stop a DAG's tasks nor delete it."""
    sleepers = dag_ids("behind_hung behind_busy hung busy one_task one_copy overlap side_by_side")
    airflow.pause(*sleepers)
    for dag_id in sleepers:
        for run in airflow.runs(dag_id):
            if run["state"] in ("queued", "running"):
                airflow.api.request("PATCH", run_path(dag_id, run["dag_run_id"]), {"state": "failed"})


def set_going(airflow):
    airflow.unpause(*dag_ids(f"fed dashboard {BY_HAND}"))
    for dag_id in dag_ids("hung busy"):
        airflow.trigger(dag_id, "quick")
    for dag_id in dag_ids("slow_run marked no_pool one_run one_task one_copy"):
        airflow.trigger(dag_id, "first")
    airflow.trigger("rules_grown", "before_deploy", logical_date="2025-07-01T00:00:00Z")
    airflow.trigger("rules_empty", "close_december", logical_date="2024-12-01T00:00:00Z")
    airflow.trigger("rules_future_run", "early", logical_date="2037-01-01T00:00:00Z")
    airflow.unpause(*dag_ids(f"{SCHEDULED} paused"))
    airflow.wait_for_run("rules_grown", "before_deploy", "success")
    for name, addition in DEPLOYS.items():
        airflow.write_file(f"rules_{name}.py", (DAGS / "rules" / f"rules_{name}.py").read_text() + addition)
    airflow.write_file("rules_never_parsed.py", '"""An Airflow DAG."""\n\nwith DAG("rules_never_parsed":\n')
    (airflow.dags_folder / "rules_removed_file.py").unlink()


def go_on(airflow):
    for name in ("hung", "busy"):
        airflow.wait_for_run(f"rules_{name}", "quick", "success")
        airflow.trigger(f"rules_{name}", "long")
    airflow.unpause("rules_overlap")
    for name in ("hung", "busy"):
        airflow.wait_for_task(f"rules_{name}", "long", "sync", "running")
        airflow.trigger(f"rules_behind_{name}", "first")
    for dag_id in dag_ids("hung one_run side_by_side"):
        airflow.trigger(dag_id, "second")
    airflow.trigger("rules_side_by_side", "third")
    airflow.wait_for_task("rules_marked", "first", "wait_for_upload", "up_for_reschedule")
    airflow.api.call("PATCH", run_path("rules_marked", "first"), {"state": "failed"})
    wait_for_first_run(airflow, "rules_paused", "success")
    airflow.pause("rules_paused")
    wait_for("the new task", lambda: airflow.api.get("/dags/rules_grown/tasks")["total_entries"] == 2)
    airflow.trigger("rules_grown", "after_deploy", logical_date="2025-08-01T00:00:00Z")
    airflow.trigger("rules_grown", "old_date", logical_date="2025-02-01T00:00:00Z")


def let_the_zombie_retry(airflow):
    """Airflow 2 reports a zombie at each check, and a late report fails whichever try is then current.

    Reports are handled when their file is parsed, so none is left after a parse that began after the last.
    """
    dag_id, file = "rules_revived", "rules_revived.py"
    source = (DAGS / "rules" / file).read_text()
    run_id = wait_for(f"a run of {dag_id}", lambda: airflow.runs(dag_id))[0]["dag_run_id"]
    airflow.wait_for_task(dag_id, run_id, "export", "up_for_retry")
    airflow.replace_file(file, source.replace("hours=1", "hours=2"), dag_id)  # ends a parse under way
    airflow.replace_file(file, source.replace("hours=1", "seconds=1"), dag_id)


def wait_until_visible(airflow):
    for state, names in FINISHED.items():
        for dag_id in dag_ids(names):
            wait_for_first_run(airflow, dag_id, state)
    for dag_id in dag_ids(SENSORS):
        airflow.wait_for_task(dag_id, airflow.runs(dag_id)[0]["dag_run_id"], "wait", "up_for_reschedule")
    airflow.wait_for_run("rules_grown", "after_deploy", "success")
    airflow.wait_for_run("rules_grown", "old_date", "failed")
    for name in ("slow_file", "broken_file", "never_parsed"):
        airflow.wait_for_import_error(f"rules_{name}.py")
    wait_for("the DAG to go stale", lambda: not airflow.is_parsed(airflow.dag("rules_removed_file")))
    wait_for("three finished runs", lambda: states_of(airflow, "rules_overlap").count("success") >= 3)
    wait_for("the task to be overdue", lambda: is_overdue(airflow, "rules_hung"))


def wait_for_first_run(airflow, dag_id, state):
    wait_for(f"a run of {dag_id} to be {state}", lambda: states_of(airflow, dag_id), lambda s: state in s[:1])


def states_of(airflow, dag_id):
    return [run["state"] for run in airflow.runs(dag_id)]


def is_overdue(airflow, dag_id):
    usual = timedelta(seconds=airflow.task(dag_id, "quick", "sync")["duration"])
    start = datetime.fromisoformat(airflow.task(dag_id, "long", "sync")["start_date"])
    return datetime.now(UTC) - start > 2 * usual + 2 * IMPATIENT.hung_margin


async def ask(airflow, questions, login="admin", limits=IMPATIENT, kept=lambda evidence: evidence):
    """Gives the diagnosis for each name in `questions`. `kept` gives the evidence that may be recorded."""
    settings = load_settings(None, airflow.environment(login) | {"DAGMEDIC_CONFIG": os.devnull})
    settings = settings.model_copy(update={"diagnosis": limits})
    masker, answers = Masker(), {}
    async with connect(settings, masker) as connections:
        (deployment,) = fleet_of(connections, settings, Library.load()).deployments
        for name, question in questions.items():
            answers[name], evidence = await deployment.examine(partial(why, **asdict(question)))
            if os.environ.get("DAGMEDIC_TEST_RECORD"):
                save(airflow, name, to_json(question, kept(evidence), masker.mask, "masked"))
    return answers


def save(airflow, name, recording):
    recording = recording.replace(str(airflow.dags_folder.parent), "/opt/airflow")
    recording = re.sub(r"/[\w./-]+/lib/python3", "/usr/local/lib/python3", recording)
    recording = re.sub(r"/[\w./-]+/bin/airflow", "/usr/local/bin/airflow", recording)
    file = RECORDINGS / f"airflow{airflow.major}" / f"{name}.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(recording)


def ask_all(airflow, names):
    answers = {}
    for login in ("admin", "viewer"):
        questions = {
            name: Question(f"rules_{case.dag or name}", case.run_id)
            for name, case in CASES.items()
            if case.login == login and name in names
        }
        answers |= asyncio.run(ask(airflow, questions, login))
    return answers


@pytest.fixture(scope="module")
def answers(airflow, between_daily_runs):
    with staged(airflow):
        first = ask_all(airflow, ["overlap"])
        airflow.pause("rules_overlap")  # it would keep the machine busy
        return first | ask_all(airflow, CASES.keys() - first.keys())


@pytest.mark.parametrize("name", CASES)
def test_the_causes_are_named_in_order(airflow, answers, name):
    causes = (airflow.series < (2, 9) and BEFORE_2_9.get(name)) or CASES[name].causes
    answer = answers[name]
    if airflow.series in ((3, 0), (3, 1)):  # which report a busy DAG processor as unhealthy now and then
        lasting = [
            each
            for each in answer.findings
            if (each.subject.name, each.confidence) != ("dag-processor", "medium")
        ]
        answer = replace(answer, findings=tuple(lasting))
    assert causes_in(answer) == causes.split(), answer


def test_an_admin_reads_all_that_the_rules_ask_for(airflow, answers):
    gaps = {
        gap for name, answer in answers.items() if CASES[name].login == "admin" for gap in answer.not_checked
    }
    of_the_release = {gap for gap in gaps if f"Airflow {airflow.version} does not" in gap}
    gaps -= {gap for gap in gaps if "(component_logs is not set up)" in gap}  # no right of a login
    assert gaps == (of_the_release if airflow.series < (2, 10) else set())


def test_a_viewer_on_airflow_2_is_told_of_a_zombie_with_less_confidence(airflow, answers):
    viewers = answers["zombie_as_viewer"]
    assert answers["zombie"].findings[0].confidence == ("high" if airflow.series >= (2, 10) else "medium")
    assert viewers.findings[0].confidence == ("medium" if airflow.major == 2 else "high")
    assert any("event log" in gap for gap in viewers.not_checked) == (airflow.major == 2)


def test_a_chain_crosses_an_asset_and_a_sensor_to_the_task_that_failed(answers):
    finding = answers["dashboard"].findings[0]
    links = ["rules_dashboard", "s3://rules/revenue", "rules_report.wait", "rules_orders.transform"]
    assert list(map(str, finding.chain)) == links
    assert [(fix.remedy, fix.dag_id) for fix in finding.fixes] == [("retry", "rules_orders")]
