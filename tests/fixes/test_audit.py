import csv
import io
import json
import os
import subprocess
import sys
from datetime import timedelta

import pytest

from tests.fixes.harness import ANA, BEN, GUEST
from tests.support.runtime import words_of


@pytest.fixture
async def used(app):
    app.world.add_past_run("sales", "failed")
    app.world.add_pipeline("stock")
    await app.ask("retry Sales", GUEST)
    await app.ask("pause =1+1", GUEST)
    await app.ask("retry sales", BEN)
    await app.apply("retry sales")
    await app.apply("backfill stock 2026-01-01 2026-01-02")
    await app.apply("pause stock", 30, reason="password=hunter2hunter2")
    return app


@pytest.fixture
def export(used, tmp_path):
    def run(*arguments):
        environment = os.environ | {"DAGMEDIC_DATABASE_URL": f"sqlite:///{tmp_path}/dagmedic.db"}
        command = [sys.executable, "-m", "bot", "audit", *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)

    return run


async def test_the_command_lists_refusals_too_and_needs_no_airflow(used, snapshot):
    used.world.down = True
    assert words_of(await used.ask("audit", GUEST)) == snapshot
    assert words_of(await used.ask("audit `sales`")).count("•") == 3
    assert "No fix that you may see" in words_of(await used.ask("audit weather"))


def test_the_json_export_has_the_preview_and_each_write(export):
    refused, unconfirmed, applied = json.loads(export("default/sales", "--json").stdout)["entries"]
    assert (refused["asked_by"], refused["outcome"]) == (GUEST, "refused")
    assert (unconfirmed["outcome"], unconfirmed["steps"]) == ("not confirmed", [])
    assert (applied["confirmed_by"], applied["outcome"]) == (ANA, "worked")
    assert "load will be cleared" in applied["preview"]
    assert [(step["run_id"], step["state"]) for step in applied["steps"]] == [("nightly", "worked")]


def test_the_csv_export_holds_no_formula_and_no_secret(export):
    text = export("--since", "2026-03-01").stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["dag_id"] for row in rows] == ["Sales", "'=1+1", "sales", "sales", "stock", "stock"]
    assert len(json.loads(rows[4]["steps"])) == 2
    assert "hunter2" not in text


def test_a_time_that_cannot_be_read_is_refused(export):
    answer = export("--since", "lately")
    assert (answer.returncode, answer.stdout) == (1, "")
    assert "Write it as 2026-03-31" in answer.stderr


async def test_pruning_keeps_what_is_still_under_way(used):
    await used.apply("backfill stock 2026-02-01 2026-02-02", 30)
    async with used.runtime.database.transaction() as transaction:
        await used.fixes.store.prune(transaction, used.clock() + timedelta(days=1))
    assert [entry.outcome for entry in await used.audit()] == ["under way"]
