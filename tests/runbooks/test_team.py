import re
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.diagnosis.logs import Resource
from bot.runbooks import Library, Link
from bot.runbooks.library import EXAMPLE
from tests.support.log_reading import verdict_of
from tests.support.log_scripts import airflow_3

MANUAL = (Path(__file__).parents[2] / "docs/runbooks.md").read_text()
EXAMPLES = dict(re.findall(r"`runbooks/([\w-]+\.md)`[^`]*```markdown\n(.*?)```", MANUAL, re.DOTALL))
NEW_CAUSE = EXAMPLES["ledger-locked.md"]
LOCKED = airflow_3("FAIL\n! HTTPError: 503 Server Error: ledger is locked by erp.example.com")


@pytest.fixture
def load(tmp_path):
    def load(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return Library.load(tmp_path)

    return load


def test_a_new_cause_outranks_ours(load):
    library = load(EXAMPLES)
    verdict = verdict_of(LOCKED, library)
    assert library.problems == ()
    assert verdict_of(LOCKED).cause == "network"
    assert (verdict.cause, verdict.retry) == ("ledger-locked", "helps")
    assert verdict.thing == Resource("host", "erp.example.com")
    assert "`daily_sales`" in library.render("ledger-locked", EXAMPLE).impact


def test_a_teams_pattern_sees_what_the_error_quotes(load):
    library = load({"odd.md": re.sub("message: .*", "message: 'KeyError: .vendor_id'", NEW_CAUSE)})
    assert verdict_of(airflow_3("FAIL\n! KeyError: 'vendor_id'"), library).cause == "odd"


def test_an_override_changes_only_what_it_gives(load):
    library = load(EXAMPLES)
    theirs, ours = library.render("disk-full", EXAMPLE), Library.load().render("disk-full", EXAMPLE)
    assert theirs.next_step.startswith("Page the platform team")
    assert (theirs.meaning, library.get("disk-full").severity) == (ours.meaning, "warning")
    assert verdict_of(airflow_3("FAIL\n! OSError: No space left on device"), library).cause == "disk-full"


def test_a_note_reaches_only_its_dags_and_causes(load):
    library = load(EXAMPLES)
    billing = replace(EXAMPLE, dag_id="billing_daily")
    assert library.render("network", billing).links == (Link("Vendor status", "https://status.example.com"),)
    assert "#billing" in library.render("network", billing).markdown()
    assert library.render("network", EXAMPLE).notes == library.render("paused", billing).notes == ()


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "\n" + text.replace("\n", "  \n"),
        lambda text: text.replace("## What to do", "### What To Do:").replace("retry: helps", "Retry: Helps"),
        lambda text: text.replace("fixes: [retry]", "fixes: retry, pause"),
    ],
)
def test_a_file_as_people_save_it_works(load, change):
    library = load({"finance/Ledger_Locked.md": change(NEW_CAUSE), "README.md": "x", ".#draft.md": "x"})
    assert library.problems == ()
    assert verdict_of(LOCKED, library).cause == "ledger-locked"


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("severity: warning", "severty: warning", "did you mean `severity`"),
        ("retry: helps", "retry: yes", "use one of helps"),
        ("fixes: [retry]", "fixes: [rety]", "did you mean `retry`"),
        ("title: The ledger", "title: Note: the ledger", "not valid YAML"),
        ("'ledger is locked", "'(ledger is locked", "Not a valid pattern"),
        ("'ledger is locked", "'|ledger is locked", "matches empty text"),
        ("'ledger is locked", "‘ledger is locked", "curly quotes"),
        ("## Impact", "## Impacts", "did you mean `impact`"),
        ("{{ dag_id }}", "{{ dag }}", "no variable 'dag'"),
        ("{{ dag_id }}", "{{ dag_id }", "unexpected"),
        ("{{ dag_id }}", "{{ dag_id.__class__ }}", "unsafe"),
        ("{{ dag_id }}", "{{ 'a' * 999999999 }}", "not allowed"),
        ("{{ dag_id }}", "{% include 'other.md' %}", "only the tags"),
    ],
)
def test_a_fault_is_reported_at_its_line_and_stops_no_alert(load, right, wrong, message):
    library = load({"ledger-locked.md": NEW_CAUSE.replace(right, wrong, 1)})
    (problem,) = library.problems
    assert problem.line == NEW_CAUSE[: NEW_CAUSE.index(right)].count("\n") + 1
    assert message in problem.message
    filled = library.render(verdict_of(LOCKED, library).cause, EXAMPLE)
    assert all((filled.impact, filled.next_step))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"new.md": ""}, "a new cause needs a `title`"),
        ({"netwrk.md": "## Impact\nBad."}, "did you mean `network`"),
        ({"new.md": "---\ntitle: x\n"}, "never closed"),
        ({"new.md": "Café".encode("latin-1")}, "save it as UTF-8"),
        ({"new.md": "x" * 200_000}, "larger than"),
        ({"a/new.md": NEW_CAUSE, "b/new.md": NEW_CAUSE}, "already defines"),
        ({"note.md": "---\ncauses: netwrk\n---\nHi"}, "did you mean `network`"),
        ({"note.md": "---\ndags: a\nlinks:\n  Wiki: wiki/page\n---\nHi"}, "write a link as"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(load, files, message):
    (problem,) = load(files).problems
    assert message in problem.message


def test_a_missing_folder_is_a_problem_and_leaves_our_runbooks(tmp_path):
    library = Library.load(tmp_path / "gone")
    assert "no such folder" in str(library.problems[0])
    assert library.causes == Library.load().causes


@given(st.integers(0, len(NEW_CAUSE)), st.integers(0, 20), st.text("{}%[]:-'\"\n\t#&*|! a", max_size=5))
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_no_slip_of_the_hand_stops_an_alert(load, at, length, typed):
    library = load({"ledger-locked.md": NEW_CAUSE[:at] + typed + NEW_CAUSE[at + length :]})
    assert library.render(verdict_of(LOCKED, library).cause, EXAMPLE).title


@given(st.text("`*_[]()<>!#&\\\n ah:/", min_size=1, max_size=20))
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_a_value_from_a_log_stays_text(load, name):
    library = load({"network.md": "## Impact\nIt is {{ thing }} today."})
    impact = library.render("network", replace(EXAMPLE, thing=Resource("host", name))).impact
    _, inline, _ = MarkdownIt().parse(impact)
    assert {token.type for token in inline.children} == {"text"}
