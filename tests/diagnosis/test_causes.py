"""A cause is declared in its runbook, and nowhere else."""

import ast
from pathlib import Path

import bot
from bot.core.text import say
from bot.diagnosis.evidence import Evidence, RuleConfig
from bot.diagnosis.findings import Finding, Subject
from bot.diagnosis.ranking import ranked
from bot.diagnosis.stalls import first_stall
from bot.runbooks import Library
from tests.diagnosis.scenery import LIBRARY, NOW

ROOT = Path(bot.__file__).parent
# Where causes are found. The demo names its staged incidents after them.
MAY_NAME_CAUSES = ("diagnosis/rules/", "diagnosis/logs/", "reports/check/risks.py", "demo/")
# These are also states and reasons, so they count only beside the word "cause".
EVERYDAY_WORDS = {"unknown", "paused", "overlap"}
PARTS = "".join(f"## {part}\nText.\n" for part in ("Meaning", "Impact", "How to confirm", "What to do"))


def ids_in(source):
    found = set()
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Constant(value=str(value)) if value in LIBRARY.causes and value not in EVERYDAY_WORDS:
                found.add(value)
            case ast.Compare() | ast.keyword() if "cause" in ast.unparse(node).partition("'")[0]:
                values = [each.value for each in ast.walk(node) if isinstance(each, ast.Constant)]
                found |= EVERYDAY_WORDS.intersection(values)
    return found


def test_no_cause_is_a_literal_outside_the_rules():
    files = {path.relative_to(ROOT).as_posix(): path for path in ROOT.rglob("*.py")}
    found = {
        name: ids
        for name, path in files.items()
        if not name.startswith(MAY_NAME_CAUSES) and (ids := ids_in(path.read_text()))
    }
    assert found == {}


def test_the_search_for_literals_finds_them():
    source = 'WAITS = ("pool-full",)\nif row.cause == "paused" or state == "unknown": f(cause="overlap")'
    assert ids_in(source) == {"pool-full", "paused", "overlap"}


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
