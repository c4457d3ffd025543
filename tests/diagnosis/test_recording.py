"""`dagmedic why --record` and `--replay`, as a user runs them."""

import asyncio
import json
import os
import sys

import pytest

from bot.core.errors import UserError
from bot.core.masking import Masker
from bot.diagnosis.examine import examine
from bot.diagnosis.recording import Question, replay, to_json
from bot.diagnosis.why import why
from tests.diagnosis.scenery import LIBRARY, Scenery, raised
from tests.diagnosis.staged import RECORDINGS
from tests.support.simulated import SimulatedAirflow

ZOMBIE = RECORDINGS / "airflow2" / "zombie.json"


async def dagmedic(*arguments, environment=None):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "bot", *map(str, arguments)),
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        env=os.environ | (environment or {}),
    )
    out, err = await process.communicate()
    return process.returncode, out.decode(), err.decode()


async def test_a_recording_gives_the_same_answer_with_no_airflow(tmp_path):
    file = tmp_path / "orders.json"
    async with SimulatedAirflow() as airflow:
        airflow.add_dag("orders")
        airflow.fail("orders")
        environment = airflow.environment()
        code, live, _ = await dagmedic("why", "`Orders`", "--json", "--record", file, environment=environment)
    assert code == 0
    _, replayed, _ = await dagmedic("why", "--replay", file, "--json")
    assert json.loads(live)["findings"][0]["subject"]["kind"] == "task"
    assert json.loads(replayed)["findings"] == json.loads(live)["findings"]
    assert environment["AIRFLOW_PASSWORD"] not in file.read_text()


async def test_a_replay_names_the_settings_of_the_recorded_version():
    code, out, _ = await dagmedic("why", "--replay", ZOMBIE)
    assert code == 0
    assert "scheduler_zombie_task_threshold" in out


@pytest.mark.parametrize(("excerpts", "kept"), [("masked", True), ("exception-type", False), ("none", False)])
async def test_a_recording_holds_no_secret_and_obeys_the_excerpts_setting(excerpts, kept):
    airflow = Scenery()
    airflow.add_failure("orders", raised("ValueError: no rows for Jane Doe with password=hunter2hunter2"))
    _, evidence = await examine(lambda seen: why(seen, "orders"), airflow, airflow.rule_config)
    recording = to_json(Question("orders"), evidence, Masker().mask, excerpts)
    assert "hunter2" not in recording
    assert ("Jane Doe" in recording) == kept


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:500], "cut short"),
        (lambda text: "[]", "not a recording"),
        (lambda text: text.replace('"version": 1', '"version": 9', 1), "format version 9"),
        (lambda text: text.replace('"now": "', '"now": "x', 1), "damaged at Recording.now"),
        (lambda text: text.replace('"GetHealth"', '"Reader"'), "does not know"),
    ],
)
def test_a_spoilt_recording_gets_a_clear_message(tmp_path, spoil, message):
    file = tmp_path / "spoilt.json"
    file.write_text(spoil(ZOMBIE.read_text()))
    with pytest.raises(UserError, match=message):
        replay(file, LIBRARY)


def test_what_a_recording_lacks_is_reported_as_not_checked(tmp_path):
    document = json.loads(ZOMBIE.read_text())
    document["answers"] = [each for each in document["answers"] if each["query"] != "ListEvents"]
    file = tmp_path / "older.json"
    file.write_text(json.dumps(document))
    assert "the recording does not hold it" in replay(file, LIBRARY).not_checked[0]
