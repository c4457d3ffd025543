"""Real dbt and real Cosmos under Airflow 3, asked about in Slack."""

import shutil

import pytest

from bot.demo.airflow import AIRFLOW_3
from tests.support.bot import running_bot
from tests.support.servers import DAGS, running_airflow, versions

pytestmark = [
    pytest.mark.live,
    pytest.mark.skipif(AIRFLOW_3 not in versions(), reason="Cosmos is tested on the latest Airflow 3"),
]

PACKAGES = ["astronomer-cosmos", "dbt-core<1.12", "dbt-duckdb"]
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "AIRFLOW__COSMOS__ENABLE_TELEMETRY": "false",
}
WORDS = {
    "dbt_broken_model": ["net_amount", "models/revenue.sql", "target/compiled/", "group by customer_id"],
    "dbt_failed_test": ["not_null_orders_customer_id", "1 row", "where customer_id is null"],
    "dbt_in_bash": ["net_amount", "models/revenue.sql", "dbt skipped", "top_customers"],
}


@pytest.fixture(scope="module")
def cosmos(tmp_path_factory):
    project = shutil.copytree(DAGS / "dbt" / "shop", tmp_path_factory.mktemp("dbt") / "shop")
    environment = {"SHOP_PROJECT": str(project), **NO_TELEMETRY}
    options = {"packages": PACKAGES, "environment": environment, "plugins": {}, "triggerer": False}
    with running_airflow(AIRFLOW_3, **options) as airflow:
        airflow.write_file("dbt_shop.py", (DAGS / "dbt" / "dbt_shop.py").read_text())
        airflow.wait_for_dags(*WORDS)
        airflow.unpause(*WORDS)
        for dag_id, run_id in [(dag_id, airflow.trigger(dag_id)) for dag_id in WORDS]:
            airflow.wait_for_run(dag_id, run_id, "failed")
        yield airflow


async def why(slack, dag_id):
    answer = await slack.on_call.ask(f"/airflow why {dag_id}", lambda each: each.ephemeral and each.buttons)
    return answer.text


async def test_a_broken_model_is_told_from_a_failed_test_and_their_sql_is_shown(cosmos, tmp_path):
    async with running_bot(tmp_path, cosmos.environment()) as bot:
        for dag_id, words in WORDS.items():
            text = await why(bot.slack, dag_id)
            assert [word for word in words if word not in text] == [], text
        assert bot.slack.problems == []


async def test_no_sql_is_shown_when_excerpts_are_off(cosmos, tmp_path):
    async with running_bot(tmp_path, cosmos.environment() | {"DAGMEDIC_EXCERPTS": "none"}) as bot:
        text = await why(bot.slack, "dbt_broken_model")
    assert "column" in text
    assert [word for word in WORDS["dbt_broken_model"] if word in text] == [], text
