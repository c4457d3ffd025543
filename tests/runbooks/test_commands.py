"""`dagmedic explain` and `dagmedic runbooks`, run as people run them."""

import gzip
import json
import os
import subprocess
import sys

import pytest

from tests.support.log_scripts import airflow_2

REFUSED = airflow_2("FAIL\n! HTTPError: 401 Client Error: x for url: https://crm.io/?token=s3cr3t-t0ken")


@pytest.fixture
def dagmedic(tmp_path):
    def run(*arguments, stdin=b"", **variables):
        env = {name: value for name, value in os.environ.items() if name != "DAGMEDIC_CONFIG"} | variables
        command = [sys.executable, "-m", "bot", *arguments]
        done = subprocess.run(command, input=stdin, capture_output=True, cwd=tmp_path, env=env, check=False)
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    return run


def test_explain_answers_in_json_from_standard_input(dagmedic):
    code, out, _ = dagmedic("explain", "-", "--json", stdin=REFUSED.encode())
    (finding,) = json.loads(out)["findings"]
    assert code == 0
    assert (finding["cause"], finding["confidence"], finding["retry"]) == ("auth-failure", "high", "futile")
    assert any("401 Client Error" in line for line in finding["evidence"])
    assert "s3cr3t" not in out


def test_explain_finds_nothing_in_the_log_of_a_success(dagmedic):
    code, out, _ = dagmedic("explain", "-", "--json", stdin=airflow_2("OK").encode())
    assert (code, json.loads(out)["findings"]) == (0, [])


def test_explain_quotes_nothing_when_excerpts_are_off(dagmedic):
    _, out, _ = dagmedic("explain", "-", stdin=REFUSED.encode(), DAGMEDIC_EXCERPTS="none")
    assert "rejected the task's credentials" in out
    assert "Client Error" not in out


@pytest.mark.parametrize(
    ("name", "message"), [("gone.log", "No such file"), (".", "Is a directory"), ("a.gz", "unpack it first")]
)
def test_explain_says_in_one_line_what_it_cannot_read(dagmedic, tmp_path, name, message):
    (tmp_path / "a.gz").write_bytes(gzip.compress(REFUSED.encode(), mtime=0))
    code, out, error = dagmedic("explain", name)
    assert (bool(code), out, error.count("\n")) == (True, "", 1)
    assert message in error


def test_a_broken_team_runbook_fails_the_check_but_not_an_answer(dagmedic, tmp_path):
    (tmp_path / "ours").mkdir()
    (tmp_path / "ours/network.md").write_text("---\nseverity: loud\n---\n")
    code, _, error = dagmedic("runbooks", "check", "ours")
    assert (code, error.partition(" ")[0]) == (1, "ours/network.md:2:")
    code, out, _ = dagmedic("explain", "-", "--json", stdin=REFUSED.encode(), DAGMEDIC_RUNBOOKS="ours")
    assert (code, json.loads(out)["findings"][0]["cause"]) == (0, "auth-failure")
    assert "network.md:2" in json.loads(out)["not_checked"][0]


def test_a_teams_override_is_checked_listed_and_shown(dagmedic, tmp_path):
    (tmp_path / "network.md").write_text("## What to do\nCall the owner of {{ dag_id }}.")
    assert dagmedic("runbooks", "check", ".")[:2] == (0, "No faults in your team's 1 runbook and 0 notes.\n")
    assert "reached (overridden)" in dagmedic("runbooks", "list", "--folder", ".")[1]
    assert "owner of sales." in dagmedic("runbooks", "show", "Network", "--folder", ".", "--dag", "sales")[1]


def test_a_mistyped_cause_gets_a_suggestion(dagmedic):
    code, _, error = dagmedic("runbooks", "show", "zombi")
    assert code != 0
    assert "did you mean `zombie`" in error
