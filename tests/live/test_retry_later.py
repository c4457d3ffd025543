"""Retry later on a real Airflow: another DAG's success is the sign, and a retry policy is respected."""

import asyncio

import pytest

from bot.demo.airflow import AIRFLOW_3
from tests.support.bot import running_bot
from tests.support.terminal import dagmedic

pytestmark = pytest.mark.live

FAILING = ("later_orders", "later_refunds")
PATIENCE = 400


@pytest.fixture(scope="module")
def stage(airflow):
    with airflow.dags("later", *FAILING, "later_bystander"):
        yield airflow
        (airflow.dags_folder / "later_is_up.txt").unlink(missing_ok=True)


def run_to_its_end(stage, dag_id, state):
    stage.unpause(dag_id)
    stage.wait_for_run(dag_id, run_id := stage.trigger(dag_id), state)
    return run_id


@pytest.mark.only_on(AIRFLOW_3)
async def test_the_answer_gives_a_retry_policys_reason(stage, airflow):
    await asyncio.to_thread(run_to_its_end, stage, "later_ruled", "failed")
    (finding,) = (await dagmedic("why", "later_ruled", "--json", environment=stage.environment())).json[
        "findings"
    ]
    assert 'Its retry policy said: the "ledger" is never retried' in finding["evidence"]
    assert "retry policy ended its retries" in finding["retry_reason"]


async def test_the_runs_are_retried_once_another_dag_reaches_the_host(stage, tmp_path):
    # The first try with no sign would come after 84 hours.
    toml = (
        '[fixes.retry_later]\ngive_up_after = "7d"\ntries = 1\n[[alerts.routes]]\ndags = "later_[or][re]*"\n'
    )
    toml += '[[alerts.routes]]\nmode = "off"'
    async with running_bot(tmp_path, stage.environment(), toml=toml) as bot:
        slack = bot.slack
        runs = await asyncio.gather(
            *(asyncio.to_thread(run_to_its_end, stage, each, "failed") for each in FAILING)
        )
        for dag_id, run_id in zip(FAILING, runs, strict=True):
            await bot.callback(dag_id=dag_id, run_id=run_id)
        alert = await slack.wait_for_message("later_", within=PATIENCE)
        await slack.wait_for_update(alert, "2 DAGs", within=PATIENCE)
        modal = await (await slack.on_call.click(alert, "fix:retry-later")).modal(lambda m: m.submit_label)
        await slack.on_call.submit(modal)
        await slack.wait_for_reply(alert, "waiting for a sign", within=PATIENCE)
        assert "retry-later" in (await slack.on_call.ask("/airflow incidents")).text

        stage.write_file("later_is_up.txt", "")
        await asyncio.to_thread(run_to_its_end, stage, "later_bystander", "success")
        await slack.wait_for_reply(alert, "has ended: 2 succeeded", within=PATIENCE)
        tasks = (stage.task(d, r, d.replace("later", "load")) for d, r in zip(FAILING, runs, strict=True))
        assert [(task["state"], task["try_number"]) for task in tasks] == [("success", 2)] * 2
