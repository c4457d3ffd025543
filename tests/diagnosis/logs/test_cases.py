"""Model-written, model-labelled logs: scripts in each of Airflow's layouts, and whole sample files."""

import pytest

from bot.runbooks import Library
from tests.support.log_reading import FOLDER, samples, verdict_of
from tests.support.log_scripts import LAYOUTS, cases_in

CASES = [case for path in sorted(FOLDER.glob("cases/*.txt")) for case in cases_in(path)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.causes[0]}: {case.title}")
def test_a_script_has_its_cause_in_every_layout(case):
    causes = {layout.__name__: verdict_of(layout(case.script)).cause for layout in LAYOUTS}
    assert set(causes.values()) <= set(case.causes), causes


@pytest.mark.parametrize(("log", "causes"), [pytest.param(*rest, id=name) for name, *rest in samples()])
def test_a_sample_has_its_cause(log, causes):
    assert verdict_of(log).cause in causes


def test_every_cause_that_a_log_can_show_has_an_example():
    shown = {case.causes[0] for case in CASES}.union(*(causes for *_, causes in samples()))
    assert {signature.cause for signature in Library.load().signatures} <= shown


def test_no_error_that_a_task_goes_on_from_raises_a_false_alarm():
    """Each failure's words are logged by a task that catches the error, and succeeds."""
    alarms = {}
    for case in CASES:
        own_lines = [line for line in case.script.split("\n") if line.startswith(("|", "!", "@", "+"))]
        script = "\n".join(["WARNING The first way did not work", *own_lines, "INFO loaded 40 rows", "OK"])
        script = script.replace("work\n+", "work\n! Exception: failed\n+")
        if case.causes[0] in ("parse-timeout", "import-error", "dag-missing-on-worker"):
            continue
        for layout in LAYOUTS:
            if cause := verdict_of(layout(script)).cause:
                alarms[case.title, layout.__name__] = cause
    assert alarms == {}
