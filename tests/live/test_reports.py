"""`when`, `eta`, `status` and `check` on a real Airflow, in Slack and in a terminal."""

import asyncio
from datetime import datetime

import pytest

from bot.demo.airflow.stage import wait_for
from tests.support.bot import running_bot
from tests.support.terminal import dagmedic

pytestmark = pytest.mark.live

ALIASES = '[reports.aliases]\n"revenue dashboard" = ["reports_board", "s3://reports/rates"]\n'


@pytest.fixture(scope="module")
def staged(airflow):
    with airflow.dags("reports", "reports_spring", "reports_paused", "reports_board", "reports_drift"):
        airflow.unpause("reports_board")
        airflow.unpause("reports_rates", "reports_orders")
        for dag_id, state in (("reports_rates", "success"), ("reports_orders", "failed")):
            (run,) = wait_for(f"a run of {dag_id}", lambda dag_id=dag_id: airflow.runs(dag_id))
            airflow.wait_for_run(dag_id, run["dag_run_id"], state)
        yield airflow


@pytest.fixture(scope="module")
async def slack(staged, tmp_path_factory):
    async with running_bot(tmp_path_factory.mktemp("bot"), staged.environment(), toml=ALIASES) as bot:
        yield bot.slack
        assert bot.slack.problems == []


def is_the_answer(message):
    return "Still reading" not in message.text


async def as_json(airflow, *arguments):
    return (await dagmedic(*arguments, "--json", environment=airflow.environment("viewer"))).json


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("when reports_paused", ["unpausing starts 4 runs", "clocks change: CET to CEST", "Europe/Berlin"]),
        ("when does reports_rates run next?", ["the next run starts in", "01 Jul 00:00"]),
        ("when reports_rtaes", ["no DAG with this id", "reports_rates"]),
        ("eta reports_rates", ["up to date", "going by only 1 run"]),
        ("eta the Revenue dashboard?", ["until reports_orders is fixed", "ingest-team", "rates: up to date"]),
        ("eta s3://reports/orders", ["until reports_orders is fixed", "did not find the data"]),
        ("check reports_flood", ["missed runs", "catchup=False", "reports_scenes.py"]),
        ("check reports_drift", ["start_date moves", "Use a fixed date"]),
        ("check reports_join", ["publish can never run", "none_failed_min_one_success"]),
        ("check reports_over", ["its schedule holds no run"]),
        ("check reports_rates", ["I see no trouble ahead"]),
    ],
)
async def test_in_slack(slack, question, words):
    answer = await slack.analyst.ask(f"/airflow {question}", is_the_answer)
    assert answer.ephemeral
    assert [word for word in words if word not in answer.text] == [], answer.text
    assert "customer-4711" not in answer.text


async def test_when_names_the_assets_awaited_where_airflow_tells_them(slack, airflow):
    answer = await slack.analyst.ask("/airflow when reports_board", is_the_answer)
    assert answer.ephemeral
    assert "customer-4711" not in answer.text
    assert "it runs when its assets are updated" in answer.text
    assert ("It waits for s3://reports/orders." in answer.text) == (airflow.series >= (2, 9))


async def test_a_shared_check_quotes_no_source(slack):
    private = await slack.analyst.ask("/airflow check reports_flood", is_the_answer)
    await slack.analyst.click(private, "Share")
    shared = await slack.wait_for_message("Shared by")
    assert "LONG_AGO" in private.text
    assert "missed runs" in shared.text
    assert "LONG_AGO" not in shared.text


async def test_a_mention_in_a_thread_is_answered_there(slack):
    await slack.analyst.say("Is the dashboard late?")
    parent = slack.analyst.messages()[-1]
    answer = await (await slack.analyst.mention("status", parent)).reply(is_the_answer)
    assert answer.thread_ts == parent.ts
    assert "attention" in answer.text


async def test_in_a_terminal_with_a_viewer_login(staged):
    eta = await as_json(staged, "eta", "reports_board")
    status = await as_json(staged, "status")
    check = await as_json(staged, "check", "reports_flood")
    assert (eta["state"], eta["blocker"]["cause"], eta["finish"]) == ("blocked", "data-missing", None)
    troubled = [each["subject"]["dag_id"] or "" for each in status["deployments"][0]["findings"]]
    assert [dag_id for dag_id in troubled if dag_id.startswith("reports_")] == ["reports_orders"]
    assert [each["cause"] for each in check["findings"]] == ["catchup-flood"]


async def test_an_unpause_starts_the_runs_that_when_listed_across_clock_changes(staged):
    dag_ids = "reports_spring", "reports_autumn"
    answers = await asyncio.gather(*(as_json(staged, "when", dag_id, "--count", "9") for dag_id in dag_ids))
    staged.unpause(*dag_ids)
    for dag_id, answer in zip(dag_ids, answers, strict=True):
        runs = await asyncio.to_thread(all_runs, staged, dag_id)
        assert answer["already_due"] == len(runs) == 4
        assert times(answer["runs"], "logical_date", "interval_start", "interval_end", "run_after") == times(
            runs, "logical_date", "data_interval_start", "data_interval_end", "data_interval_end"
        )


def all_runs(airflow, dag_id):
    field = "next_dagrun" if airflow.major == 2 else "next_dagrun_logical_date"
    wait_for(f"the schedule of {dag_id} to end", lambda: airflow.dag(dag_id), lambda dag: not dag[field])
    return airflow.runs(dag_id)


def times(rows, *names):
    return sorted([datetime.fromisoformat(row[name]) for name in names] for row in rows)
