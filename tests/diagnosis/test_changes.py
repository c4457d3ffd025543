"""Which changes are tied to a failure, and which are only mentioned."""

import json
from dataclasses import replace

import pytest

from bot.airflow import edits, inputs
from bot.airflow.links import compare_url
from bot.airflow.model import Edit
from bot.airflow.queries import ListEdits
from bot.airflow.versions import Release
from bot.core.masking import Masker
from bot.diagnosis.changes.copies import ListCopies, copy_of
from bot.diagnosis.examine import examine
from bot.diagnosis.recording import Question, from_json, to_json
from bot.diagnosis.why import why
from bot.evidence.waves import answer_offline
from tests.diagnosis.scenery import DAY, HOUR, LIBRARY, MINUTE, NOW, REFUSED, Scenery, raised

GOOD = """
import os

COLUMN = "amount"
RATE = 2

def extract():
    return {"amount": 1, "tax": 2}

def load(row):
    hook = Hook("warehouse_db", password=***)
    total = row[COLUMN] / RATE + row["tax"]

def notify():
    Hook("chat_api").send("done")
"""
COPIES = ListCopies(":orders.py")
MISSING = raised("KeyError: 'amount'")


def scene(text=GOOD, log=MISSING, read_until=NOW - 50 * MINUTE, worked=GOOD):
    airflow = Scenery()
    airflow.add_dag("orders", source=text, tasks=["extract", "load", "notify"])
    airflow.add_history("orders", "success")
    airflow.failed = airflow.add_failure("orders", log)
    airflow.green = next(iter(airflow.runs.values()))
    kept = replace(copy_of(worked, read_until), first_seen=NOW - 2 * DAY)
    airflow.canned[COPIES] = (kept,)
    return airflow


async def ties(airflow):
    return [(each.kind, each.related) for each in (await airflow.first("orders")).changes]


@pytest.mark.parametrize(
    ("old", "new", "error", "how"),
    [
        ('row["tax"]', 'row["vat"]', "KeyError: 'vat'", "that is the line that failed"),
        ('COLUMN = "amount"', 'COLUMN = "net"', "KeyError: 'net'", "the error names what it added"),
        ('{"amount"', '{"amt"', "KeyError: 'amount'", "the error names what it removed"),
        ("RATE = 2", "RATE = 0", "ZeroDivisionError: division by zero", "the line that failed uses it"),
    ],
)
async def test_an_edit_that_the_failure_passes_through_leads(old, new, error, how):
    airflow = scene(GOOD.replace(old, new), raised(error))
    finding = await airflow.first("orders")
    removed, added = finding.culprit.diff.splitlines()
    assert (old in removed, new in added, how in airflow.words) == (True, True, True)
    assert airflow.waves == 3


@pytest.mark.parametrize(
    ("old", "new"), [('"done"', '"amount"'), ("import os", "import sys"), ("Hook(", "OtherHook(")]
)
async def test_any_other_edit_gets_a_quiet_line(old, new):
    airflow = scene(GOOD.replace(old, new))
    assert await ties(airflow) == [("code", False)]
    assert "new since" not in airflow.words
    assert "orders.py, but not the lines that failed" in airflow.words


@pytest.mark.parametrize(("old", "new"), [('"', "'"), ('row["tax"]', 'row[ "tax" ]  # net')])
async def test_formatting_and_comments_are_no_change(old, new):
    airflow = scene(GOOD.replace(old, new))
    assert await ties(airflow) == []
    assert "Nothing that I can see has changed since the last success." in airflow.words


@pytest.mark.parametrize(
    ("heading", "is_tied"),
    [
        ('with DAG("payroll"):', False),
        ("@dag\ndef payroll():", False),
        ('with DAG(dag_id="orders"):', True),
        ("@dag(schedule=None)\ndef orders():", True),
    ],
)
async def test_a_task_of_the_same_name_in_another_dag_of_the_file_is_neither_blamed_nor_shown(
    heading, is_tied
):
    worked = f'{GOOD}\n{heading}\n    def extract():\n        return {{"amount": "salary"}}\n'
    airflow = scene(worked.replace('"amount": "salary"', '"pay": "salary"'), worked=worked)
    assert (await ties(airflow), "salary" in airflow.words) == ([("code", is_tied)], is_tied)


async def test_a_copy_from_long_before_the_last_success_blames_nothing():
    airflow = scene(GOOD.replace('row["tax"]', 'row["vat"]'), read_until=NOW - DAY)
    assert await ties(airflow) == [("code", False)]
    assert "edited before or after that success" in airflow.words


async def test_with_no_copy_it_does_not_claim_that_nothing_changed():
    airflow = scene()
    airflow.canned[COPIES] = ()
    await airflow.why("orders")
    assert "I have no copies of orders.py to compare." in airflow.words
    assert "Nothing that I can see" not in airflow.words


@pytest.mark.parametrize(
    ("name", "ago", "log", "expected"),
    [
        ("warehouse_db", 10 * MINUTE, REFUSED, [("connection", True)]),
        ("chat_api", 10 * MINUTE, REFUSED, [("connection", False)]),
        ("warehouse_db", 10 * MINUTE, MISSING, [("connection", False)]),
        ("warehouse_db", HOUR + MINUTE / 2, REFUSED, []),
        (
            "crm",
            MINUTE,
            raised("AirflowNotFoundException: The conn_id `crm` isn't defined"),
            [("connection", True)],
        ),
    ],
)
async def test_a_connection_leads_only_when_it_is_the_one_that_fails(name, ago, log, expected):
    airflow = scene(log=log)
    airflow.edits.append(Edit(kind="connection", names=(name,), verb="edited", when=NOW - ago, owner="ada"))
    assert await ties(airflow) == expected
    assert ("Check that change" in airflow.words) == (expected == [("connection", True)])


@pytest.mark.parametrize(
    ("old", "new", "error", "expected"),
    [
        ({"sql": "day = '2026-03-01'"}, {"sql": "day = '2026-03-02'"}, "KeyError: 'x'", []),
        ({"sql": "select 1"}, {}, "KeyError: 'x'", []),
        ({"queue": "default"}, {"queue": "gpu"}, "KeyError: 'x'", [("task", False)]),
        (
            {"image": "etl:1"},
            {"image": "etl:2"},
            "ModuleNotFoundError: No module named 'yaml'",
            [("task", True)],
        ),
        ({"sql": "select net"}, {"sql": "select gross"}, "KeyError: 'gross'", [("task", True)]),
    ],
)
async def test_a_tasks_fields_are_compared_without_their_dates(old, new, error, expected):
    airflow = scene(log=raised(error))
    airflow.fields = {(airflow.green.run_id, "load"): old, (airflow.failed.run_id, "load"): new}
    assert await ties(airflow) == expected


@pytest.mark.parametrize("excerpts", ["masked", "none"])
async def test_conf_values_follow_excerpts_in_the_answer_and_its_recording(excerpts):
    airflow = scene(GOOD.replace("import os", "import sys"), raised("KeyError: 'south'"))
    airflow.change(airflow.green, run_type="manual")
    airflow.confs = {airflow.green.run_id: {"region": "north"}, airflow.failed.run_id: {"region": "south"}}
    diagnosis, evidence = await examine(lambda seen: why(seen, "orders"), airflow, airflow.rule_config)
    assert diagnosis.findings[0].culprit.kind == "conf"
    recording = to_json(Question("orders"), evidence, Masker().mask, excerpts)
    shown = ["north" in repr(diagnosis.limited_to(excerpts)), "north" in recording, "COLUMN" in recording]
    assert shown == [excerpts == "masked"] * 3
    replayed = answer_offline(lambda seen: why(seen, "orders"), from_json(recording, LIBRARY)[1])
    assert (replayed == diagnosis) == (excerpts == "masked")


def test_a_secret_in_a_field_is_masked_by_its_name():
    row = {"rendered_fields": {"env": {"DB_PASSWORD": "correct horse", "REGION": "north"}}}
    fields = inputs.of_task(row, Masker().mask)
    assert (fields["env.DB_PASSWORD"], fields["env.REGION"]) == ("***", "north")


@pytest.mark.parametrize(
    ("event", "form", "expected"),
    [
        ("connection.edit", {"pk": "3"}, None),
        ("connection.edit", {"conn_id": "crm", "host": "h"}, ("connection", ("crm",))),
        ("api.variable.delete", {"variable_key": "rate"}, ("variable", ("rate",))),
        ("bulk_pools", {"actions": [{"entities": [{"name": "a"}, "b"]}, 7]}, ("pool", ("a", "b"))),
        (
            "cli_variables_set",
            {"full_command": "['airflow', 'variables', 'set', 'k', 'v']"},
            ("variable", ("k",)),
        ),
        (
            "cli_variables_set",
            {"full_command": "['airflow', 'variables', 'set', '-j', 'k']"},
            ("variable", ()),
        ),
    ],
)
def test_each_kind_of_event_gives_names_alone(event, form, expected):
    listing = edits.listing(ListEdits(NOW), Release.parse("2.11.2"), str)
    edit = listing.parse({"event": event, "when": NOW.isoformat(), "extra": json.dumps(form)})
    assert (edit and (edit.kind, edit.names)) == expected


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("https://github.com/a/b/tree/1234567/dags", "https://github.com/a/b/compare/old...new"),
        ("https://gitlab.com/a/b/-/tree/1234567", "https://gitlab.com/a/b/-/compare/old...new"),
        ("https://bitbucket.org/a/b/src/1234567", "https://bitbucket.org/a/b/branches/compare/new%0Dold"),
        ("https://example.com/bundles/7", None),
    ],
)
def test_a_compare_link_follows_from_the_bundles_page(page, expected):
    assert compare_url(page, "old", "new") == expected


async def test_a_git_bundles_missing_connection_is_not_the_cause():
    hook = 'File "/usr/lib/site-packages/airflow/providers/git/hooks/git.py", line 100, in __init__'
    missing = "AirflowNotFoundException: The conn_id `git_default` isn't defined"
    start = (
        "DAG bundles loaded: repository",
        "Connection not found but repo_url provided, continuing without Airflow connection\n"
        f"Traceback (most recent call last):\n  {hook}\n{missing}",
        "Filling up the DagBag from /opt/airflow/dags/orders.py",
        "Worker startup parse complete",
    )
    assert await scene(log=raised("KeyError: 'amount'", *start)).causes("orders") == ["code-error"]
