"""A team's signatures advise as ours do."""

import pytest

from bot.advice.adviser import Adviser
from bot.advice.as_json import finding_json
from bot.core.masking import Masker
from bot.questions.explain import Explainer
from bot.runbooks import Library, RunbookContext
from tests.runbooks.test_team import EXAMPLES, NEW_CAUSE
from tests.support.log_scripts import airflow_3

ADVISING = EXAMPLES["batch-rejected.md"]


def load(folder, name, text):
    (folder / name).write_text(text)
    return Library.load(folder)


def answer(library, error, excerpts="masked"):
    assert library.problems == ()
    log = airflow_3(f"FAIL\n! {error}").encode()
    (finding,) = Explainer(library, Masker(), excerpts).explain([log]).diagnosis.findings
    return finding_json(finding, Adviser(library, RunbookContext()))


def test_the_manuals_example_advises_with_and_without_values(tmp_path):
    library = load(tmp_path, "batch-rejected.md", ADVISING)
    error = "ErpError: batch B17 rejected: no cost centre"
    full, withheld = answer(library, error), answer(library, error, "none")
    assert (full["summary"], full["retry"]) == ("the ERP rejected batch B17: no cost centre", "futile")
    assert full["next_step"].startswith("Correct B17 in the ERP")
    assert withheld["summary"] == "the ERP rejected a batch"
    assert withheld["next_step"].startswith("Correct the batch in the ERP")
    closed = answer(library, "ErpError: batch B17 rejected: period is closed")
    assert (closed["retry"], closed["retry_reason"]) == ("helps", "The period reopens within an hour.")


@pytest.mark.parametrize("summary", ["the {ledger} file is [locked | `shut`", "ledger [EU] is locked"])
def test_a_summary_that_names_no_value_is_shown_as_written(tmp_path, summary):
    text = NEW_CAUSE.replace("  - message:", f"  - summary: '{summary}'\n    message:")
    assert answer(load(tmp_path, "locked.md", text), "OSError: ledger is locked by erp")["summary"] == summary


@pytest.mark.parametrize(
    ("text", "step"),
    [
        ("## What to do\nCall the network team.", "Call the network team."),
        ("---\nnext: 'Ask #net about [{host}|the host].'\n---\n", "Ask #net about db.io."),
    ],
)
def test_a_teams_own_step_replaces_those_of_our_signatures(tmp_path, text, step):
    error = 'OperationalError: could not translate host name "db.io" to address'
    assert answer(load(tmp_path, "network.md", text), error)["next_step"] == step


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("Correct [{batch}", "Correct [{bach}", "did you mean `batch`"),
        ("|the batch]", "|the batch", "has no partner"),
        ("when: {why:", "when: {wy:", "did you mean `why`"),
    ],
)
def test_a_slip_in_the_advice_is_reported_at_its_line(tmp_path, right, wrong, message):
    (problem,) = load(tmp_path, "batch-rejected.md", ADVISING.replace(right, wrong, 1)).problems
    assert problem.line == ADVISING[: ADVISING.index(right)].count("\n") + 1
    assert message in problem.message
