"""The cases of each cause, and whole sample logs. All are model-labelled."""

import re

import pytest

from bot.advice.adviser import Adviser
from bot.advice.as_json import finding_json
from bot.diagnosis.findings import Subject
from bot.diagnosis.logs.finding import finding_from_log
from bot.runbooks import Library, RunbookContext
from tests.support.log_cases import CASES
from tests.support.log_reading import FOLDER, samples, verdict_of
from tests.support.log_scripts import LAYOUTS


def parts_of(verdict):
    adviser = Adviser(Library.load(), RunbookContext(airflow=verdict.airflow))
    answer = finding_json(finding_from_log(verdict, Subject(kind="task")), adviser)
    words = {
        "summary": answer["summary"],
        "next": answer["next_step"],
        "because": answer["retry_reason"] or "",
        "evidence": "\n".join(answer["evidence"]),
    }
    choices = {"retry": verdict.retry, "confidence": verdict.confidence, "branch": verdict.branch}
    return words | choices | {"never": "\n".join(words.values())}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_case_has_its_answer_in_every_layout(case):
    for layout, log in case.logs.items():
        verdict = verdict_of(log)
        assert verdict.cause in case.causes, (layout, str(verdict.summary.in_detail()))
        parts = parts_of(verdict) if case.expected else {}
        for part, pattern in case.expected:
            assert bool(re.search(pattern, parts[part])) == (part != "never"), (layout, part, parts[part])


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
        if not case.is_a_script or case.causes[0] in (
            "parse-timeout",
            "import-error",
            "dag-missing-on-worker",
        ):
            continue
        for layout in LAYOUTS:
            if cause := verdict_of(layout(script)).cause:
                alarms[case.title, layout.__name__] = cause
    assert alarms == {}


def test_every_real_log_has_a_case():
    read = {(case.cause, case.script[4:].strip()) for case in CASES if case.script.startswith("LOG ")}
    assert {(path.parent.name, path.name) for path in FOLDER.glob("real/*/*.log")} == read
