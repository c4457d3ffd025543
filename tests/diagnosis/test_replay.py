"""The rules on evidence recorded from real Airflows by tests/live/test_rules*.py."""

from dataclasses import replace

import pytest

from bot.advice import layout
from bot.advice.adviser import Adviser
from bot.airflow.queries import (
    MARKS,
    GetConf,
    GetFields,
    GetLog,
    GetPresentSource,
    GetSource,
    ListEdits,
    ListEvents,
    ListProviders,
    ListTaskInstances,
)
from bot.core.blocks import Form
from bot.diagnosis.changes.copies import ListCopies
from bot.diagnosis.examine import examine
from bot.diagnosis.recording import from_json, replay
from bot.diagnosis.why import why
from bot.evidence.query import Unreadable
from bot.runbooks import Library, RunbookContext
from tests.diagnosis.staged import CASES, OUTAGES, RECORDINGS, causes_in
from tests.support.runtime import words_of

LIBRARY = Library.load()
OF_OUTAGES = {
    (major, f"{name.replace('-', '_')}_down"): name for major, names in OUTAGES.items() for name in names
}
STAGED = [(major, name) for major in (3, 2) for name in CASES]
EVERY = [*STAGED, *OF_OUTAGES]
ACROSS_DAGS = ("patient", "report", "dashboard", "dashboard_as_viewer", "hen", "behind_hung", "behind_busy")
# These recordings are older than the comparison with the last success, as users' recordings may be.
NEWER_QUERIES = (GetConf, GetFields, GetPresentSource, ListCopies, ListEdits, ListProviders)
FORBIDDEN = Unreadable("forbidden", "this login may not read it")


def file_of(major, name):
    return RECORDINGS / f"airflow{major}" / f"{name}.json"


def diagnosis_of(major, name):
    return replay(file_of(major, name), LIBRARY)


def adviser_for(major):
    return Adviser(LIBRARY, RunbookContext(airflow=major))


def is_of_the_closer_look(query):
    is_history = isinstance(query, ListTaskInstances) and query.task_id and query.started_since
    return isinstance(query, GetLog) or is_history or (isinstance(query, ListEvents) and query.names == MARKS)


class Recorded:
    """Answers as the recorded server did, and counts the waves in which it is asked."""

    def __init__(self, major, name, forbidden=()):
        self.question, self._evidence = from_json(file_of(major, name).read_bytes(), LIBRARY)
        self._forbidden = forbidden
        self.waves = -1
        self.unrecorded = []

    def now(self):
        return self._evidence.now

    async def read(self, query):
        if isinstance(query, self._forbidden):
            return FORBIDDEN
        if query not in self._evidence.answers:
            self.unrecorded.append(query)
        return self._evidence.answers.get(query, Unreadable("skipped"))

    async def diagnose(self):
        def ask(evidence):
            self.waves += 1
            return why(evidence, self.question.dag_id, self.question.run_id, self.question.task_id)

        diagnosis, _ = await examine(ask, self, self._evidence.rule_config)
        return diagnosis


@pytest.mark.parametrize(("major", "name"), STAGED)
def test_the_causes_are_named_in_order(major, name):
    assert causes_in(diagnosis_of(major, name)) == CASES[name].causes.split()


@pytest.mark.parametrize(("major", "name"), STAGED)
def test_no_finding_is_its_own_root(major, name):
    for each in diagnosis_of(major, name).findings:
        assert each.root is None or (each.root.cause, each.root.subject) != (each.cause, each.subject)


@pytest.mark.parametrize(("major", "name"), OF_OUTAGES)
def test_a_stopped_component_is_named_first(major, name):
    first, *_ = diagnosis_of(major, name).findings
    assert (first.cause, first.subject.name) == ("component-down", OF_OUTAGES[major, name])


@pytest.mark.parametrize(("major", "name"), EVERY)
def test_the_answer_reads_as_it_did(major, name, snapshot):
    diagnosis = diagnosis_of(major, name)
    fixes = " ".join(f"[{fix.remedy}]" for first in diagnosis.findings[:1] for fix in first.fixes)
    assert f"{words_of(adviser_for(major).answer(diagnosis))}\n{fixes}".strip() == snapshot


@pytest.mark.parametrize("major", [3, 2])
def test_each_runbook_is_filled_in_for_its_finding(major, snapshot):
    runbooks = {}
    for name in (name for version, name in EVERY if version == major):
        for finding in diagnosis_of(major, name).findings:
            if finding.subject.kind != "task" or not finding.excerpt or finding.cause == "new-task-old-date":
                runbook = adviser_for(major).runbook(replace(finding, root=None))
                shown = words_of(Form(runbook.title, layout.runbook_blocks(runbook)))
                runbooks.setdefault(finding.cause, shown)
    assert not [cause for cause, shown in runbooks.items() if "<" in shown.replace("<=", "")]
    assert runbooks == snapshot


def test_on_composer_a_zombie_gets_log_queries_for_its_own_minutes():
    (zombie,) = diagnosis_of(2, "zombie").findings
    runbook = Adviser(LIBRARY, RunbookContext(airflow=2, platform="composer")).runbook(zombie)
    assert f'timestamp>="{zombie.facts["since"]}" timestamp<="{zombie.facts["until"]}"' in runbook.confirm


@pytest.mark.parametrize(("major", "name"), EVERY)
async def test_one_dag_takes_at_most_four_waves_and_its_recording_is_whole(major, name):
    recorded = Recorded(major, name)
    is_healthy = not (await recorded.diagnose()).findings
    if is_healthy:  # these recordings predate its last wave; those of test_outcomes.py hold that too
        recorded.unrecorded = [query for query in recorded.unrecorded if not is_of_the_closer_look(query)]
    assert [query for query in recorded.unrecorded if not isinstance(query, NEWER_QUERIES)] == []
    assert recorded.waves <= (10 if name in ACROSS_DAGS else 4 + is_healthy)


@pytest.mark.parametrize("name", [name for name in CASES if name not in ("marked", "gave_up")])
async def test_the_cause_is_the_same_without_the_event_log(name):
    diagnosis = await Recorded(2, name, forbidden=ListEvents).diagnose()
    assert causes_in(diagnosis) == CASES[name].causes.split()


async def test_a_mark_by_hand_is_not_guessed_at_without_the_event_log():
    diagnosis = await Recorded(2, "marked", forbidden=ListEvents).diagnose()
    assert [(each.cause, each.confidence) for each in diagnosis.findings] == [("unknown", "low")]
    assert "event log" in diagnosis.not_checked[0]


@pytest.mark.parametrize("major", [3, 2])
async def test_a_zombie_is_not_certain_while_its_log_could_show_a_kill(major):
    (finding,) = (await Recorded(major, "zombie", forbidden=GetLog).diagnose()).findings
    assert (finding.cause, finding.confidence) == ("zombie", "medium")


async def test_without_the_source_a_code_fix_is_only_the_line_to_add():
    change = (await Recorded(3, "overlap", forbidden=GetSource).diagnose()).findings[0].change
    assert (change.line, change.advice) == (None, "set max_active_runs=1 where the DAG is defined")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("orders", "currency"),
        ("dashboard", "currency"),
        ("skipped", "partner sent"),
        ("broken_file", "billing_helpers"),
        ("slow_file", "time.sleep"),
        ("overlap", "with DAG("),
    ],
)
def test_excerpts_none_keeps_logs_and_source_out_of_the_answer(name, words):
    diagnosis, adviser = diagnosis_of(3, name), adviser_for(3)
    assert words in words_of(adviser.full_answer(diagnosis))
    assert words not in words_of(adviser.full_answer(diagnosis.limited_to("none")))
