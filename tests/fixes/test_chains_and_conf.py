"""Retries of a task that triggers another DAG, and runs that are started with a conf."""

import json

import pytest

from bot.core.blocks import TextInput
from bot.core.errors import UserError
from bot.core.masking import MASK
from bot.diagnosis.findings import Fix
from bot.fixes.bulk.procedure import FailedRun
from bot.fixes.buttons import fix_button
from bot.slack import blockkit
from tests.support.runtime import buttons_of, words_of


def add_family(app, child_state):
    world = app.world
    child, parent = world.add_past_run("child", child_state), world.add_past_run("parent", "failed")
    (task,) = [each for each in world.of_run("parent", parent.run_id) if each.state == "failed"]
    world.change(task, external_dag_id="child", triggers_a_run=True)
    waiting = f"Waiting for child on {child.run_id} to become allowed state ['success'] ..."
    world.logs["parent", parent.run_id, task.task_id, -1, task.try_number] = waiting


async def test_retrying_the_parent_of_a_mended_child_offers_to_go_on_without(app):
    add_family(app, "success")
    preview = await app.ask("retry parent")
    assert "has succeeded. This triggers that DAG again" in words_of(preview)
    instead = await app.click(preview, "Go on without")
    assert "Its work is not done" not in words_of(instead)
    assert await app.submit(instead) is None
    assert [write[:2] for write in app.world.writes] == [("mark_task", "parent")]


async def test_the_parent_of_a_failed_child_is_offered_no_way_around(app):
    add_family(app, "failed")
    preview = await app.ask("retry parent")
    assert "triggers that DAG again" in words_of(preview)
    assert list(buttons_of(preview)) == []


async def test_a_bulk_retry_runs_a_child_once(app):
    add_family(app, "failed")
    app.failed_runs = [
        FailedRun("default", name, "nightly", False, "network") for name in ("parent", "child")
    ]
    preview = await app.click(app.fixes.bulk_retry_button("7"))
    assert "a second time" in words_of(preview)
    assert await app.submit(preview) is None
    await app.wait()
    assert [clear.dag_id for _, clear in app.world.writes] == ["child"]


@pytest.mark.parametrize(
    "typed",
    [
        '{"region": "north east", "days": 2}',
        """--conf '{"region": "north east", "days": 2}'""",
        "2026-02-01 conf={“region”: “north east”, “days”: 2}",
        '`{"region":"north east","days":2}` 2026-02-01',
    ],
)
async def test_trigger_takes_a_conf_however_it_is_typed(app, typed):
    app.world.add_pipeline("sales")
    await app.apply(f"trigger sales {typed}")
    ((_, trigger),) = app.world.writes
    assert trigger.conf == {"region": "north east", "days": 2}
    assert (trigger.logical_date.month == 2) == ("2026" in typed)


@pytest.mark.parametrize(
    ("conf", "refusal"),
    [
        ('{"region": }', "must be a JSON object"),
        ("[1]", "must be a JSON object"),
        ('{"password": "hunter2-and-more"}', "secret"),
        ('{"region": "FILL IN"}', "Replace each FILL IN"),
        ('{"text": "%s"}' % ("word " * 500), "2,000 characters"),
    ],
    ids=["broken", "list", "secret", "placeholder", "long"],
)
async def test_a_bad_conf_starts_no_run(app, conf, refusal):
    app.world.add_pipeline("sales")
    form = await app.submit(await app.ask("trigger sales"), conf=conf)
    assert refusal in words_of(form)
    (kept,) = [each.initial for each in form.blocks if isinstance(each, TextInput)]
    assert kept == conf.replace("hunter2-and-more", MASK)
    assert app.world.writes == []


async def test_a_bad_conf_in_a_command_is_handed_back(app):
    app.world.add_pipeline("sales")
    with pytest.raises(UserError, match=r'must be a JSON object.*You wrote: \{"region": \}'):
        await app.ask('trigger sales {"region": }')


async def test_a_long_conf_passes_through_the_form_unchanged(app):
    app.world.add_pipeline("sales")
    conf = {"text": "two  spaces " * 100}
    form = await app.ask(f"trigger sales {json.dumps(conf)}")
    (field,) = [
        each["element"] for each in blockkit.view_payload(form, "")["blocks"] if each["type"] == "input"
    ]
    assert len(field["initial_value"]) <= field["max_length"]
    await app.submit(form, conf=field["initial_value"])
    assert [trigger.conf for _, trigger in app.world.writes] == [conf]


async def test_a_findings_button_asks_for_the_missing_keys(app):
    app.world.add_pipeline("sales")
    fix = Fix(remedy="trigger", dag_id="sales", arguments={"conf": '{"region": "FILL IN"}'})
    preview = await app.click(fix_button("Trigger", "default", fix))
    assert preview.blocks[-1].initial == fix.arguments["conf"]
    assert await app.submit(preview, conf='{"region": "emea"}') is None
    assert app.world.writes[0][1].conf == {"region": "emea"}
