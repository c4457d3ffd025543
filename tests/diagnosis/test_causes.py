"""A cause is declared in its runbook, and nowhere else."""

from bot.core.text import say
from bot.diagnosis.evidence import Evidence, RuleConfig
from bot.diagnosis.findings import Finding, Subject
from bot.diagnosis.ranking import ranked
from bot.diagnosis.stalls import first_stall
from bot.runbooks import Library
from tests.diagnosis.scenery import NOW

PARTS = "".join(f"## {part}\nText.\n" for part in ("Meaning", "Impact", "How to confirm", "What to do"))


def evidence_with(folder, **runbooks):
    for name, fields in runbooks.items():
        (folder / f"{name}.md").write_text(f"---\ntitle: A wait\n{fields}\n---\n{PARTS}")
    library = Library.load(folder)
    assert not library.problems
    return Evidence(NOW, {}, RuleConfig(causes=library))


def finding(cause):
    subject = Subject(kind="dag", dag_id="orders")
    return Finding(cause=cause, subject=subject, confidence="high", retry="futile", summary=say("waits"))


def test_a_new_wait_alerts_unless_its_runbook_says_not_to(tmp_path):
    evidence = evidence_with(tmp_path, quiet="stall_alert: no", undeclared="")
    assert first_stall(evidence, [finding("quiet"), finding("undeclared")], "orders").cause == "undeclared"


def test_a_runbook_ranks_its_cause(tmp_path):
    evidence = evidence_with(tmp_path, urgent="rank: 95", undeclared="", minor="rank: 1")
    causes = ["minor", "pool-full", "undeclared", "paused", "urgent"]
    assert [each.cause for each in ranked(evidence, map(finding, causes))] == causes[::-1]
