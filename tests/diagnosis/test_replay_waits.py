"""The rules on evidence recorded from real Airflows by tests/live/test_waits.py."""

import pytest

from bot.airflow.queries import GetLog
from tests.diagnosis.staged import RECORDINGS
from tests.diagnosis.staged_waits import CASES, check, words_in
from tests.diagnosis.test_replay import Recorded, diagnosis_of

EVERY = [(major, name) for major in (3, 2) for name, case in CASES.items() if major >= case.since[0]]


@pytest.mark.parametrize(("major", "name"), EVERY)
def test_the_answer_is_right(major, name):
    check(CASES[name], diagnosis_of(major, f"waits/{name}"))


@pytest.mark.parametrize("major", [3, 2])
async def test_without_its_log_the_triggered_run_is_told_by_its_time(major):
    diagnosis = await Recorded(major, "waits/parent_of_paused", forbidden=GetLog).diagnose()
    check(CASES["parent_of_paused"], diagnosis)
    assert "log" in diagnosis.not_checked[0]


@pytest.mark.parametrize(("name", "words"), [("mixed", "apac"), ("no_file", "/data"), ("conf", "customer")])
def test_excerpts_none_keeps_the_runs_data_out_of_the_answer(name, words):
    diagnosis = diagnosis_of(3, f"waits/{name}")
    assert words in words_in(diagnosis)
    assert words not in words_in(diagnosis.limited_to("none"))


@pytest.mark.parametrize("name", ["noted", "noted_task"])
def test_a_recording_holds_no_note(name):
    assert '"note"' not in (RECORDINGS / "airflow2" / "waits" / f"{name}.json").read_text()
