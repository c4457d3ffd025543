import pytest

from bot.core.errors import UserError
from tests.support.bot import running_bot
from tests.support.replica import eventually
from tests.support.servers import CALLBACK_TOKEN

RUN = {"dag_id": "sales", "run_id": "monday"}


async def post(bot, body):
    headers = {"Authorization": f"Bearer {CALLBACK_TOKEN}"}
    async with bot.http.post(f"{bot.url}/callbacks/airflow", data=body, headers=headers) as response:
        return response.status, (await response.json())["error"]


async def get(bot, path):
    async with bot.http.get(bot.url + path) as response:
        return response.status, await response.text()


async def test_a_callback_needs_the_token(bot):
    for token in ("", "wrong", "wröng"):
        status, answer = await bot.callback(token=token, **RUN)
        assert (status, "DAGMEDIC_CALLBACK_TOKEN" in answer["error"]) == (401, True)


async def test_without_a_token_the_route_is_off(airflow, tmp_path):
    async with running_bot(tmp_path, airflow.environment() | {"DAGMEDIC_CALLBACK_TOKEN": ""}) as bot:
        assert (await bot.callback(token="", **RUN))[0] == 404


async def test_a_malformed_callback_is_told_what_is_wrong(bot):
    faults = {
        b"": (400, "Invalid JSON"),
        b"\xff\xfe": (400, "Invalid JSON"),
        b"[]": (400, "object"),
        b"[" * 5000: (400, "Invalid JSON"),
        b'{"dag_id": "sales"}': (400, "run_id"),
        b'{"dag_id": "a\\u0000", "run_id": "r"}': (400, "dag_id"),
        b'{"dag_id": "a", "run_id": "r", "try_number": "two"}': (400, "try_number"),
        b'{"dag_id": "a", "run_id": "r", "map_index": 99999999999}': (400, "map_index"),
        b'{"dag_id": "a", "run_id": "r", "deployment": "prod"}': (400, "no deployment called prod"),
        b" " * 100_000: (413, "65,536 bytes"),
    }
    for body, (status, words) in faults.items():
        got, reason = await post(bot, body)
        assert (got, words in reason) == (status, True), reason


async def test_a_callback_is_a_hint_that_airflow_must_confirm(bot, airflow):
    green, red = airflow.succeed("stock"), airflow.fail("sales")
    for dag_id, run_id in (("stock", green), ("invented", "never"), ("sales", red)):
        assert (await bot.callback(dag_id=dag_id, run_id=run_id))[0] == 202
    alert = await bot.slack.wait_for_message("sales")
    await bot.runtime.jobs.settle()
    assert bot.slack.messages() == [alert]


async def test_the_bot_starts_and_stores_callbacks_while_slack_and_airflow_are_down(airflow, slack, tmp_path):
    run_id = airflow.fail("sales")
    airflow.answer_html()
    slack.faults.down = True
    async with running_bot(tmp_path, airflow.environment(), slack=slack, over_http=True) as bot:
        assert (await bot.callback(dag_id="sales", run_id=run_id))[0] == 202
        assert (await get(bot, "/readyz"))[0] == 200
        airflow.behave()
        slack.faults.down = False
        await slack.wait_for_message("ZeroDivisionError", within=120)


async def test_a_bot_whose_slack_token_is_refused_is_alive_but_not_ready(airflow, tmp_path):
    environment = airflow.environment() | {"SLACK_BOT_TOKEN": "xoxb-revoked"}
    async with running_bot(tmp_path, environment, over_http=True) as bot:
        assert (await get(bot, "/healthz"))[0] == 200

        async def refusal():
            status, report = await get(bot, "/readyz")
            return status == 503 and report

        assert "invalid_auth" in await eventually(refusal, "the bot to say that it is not ready")


async def test_metrics_count_answers_and_callbacks(bot, airflow):
    await bot.callback(dag_id="sales", run_id=airflow.fail("sales"))
    await bot.slack.on_call.ask("/airflow why sales", lambda message: message.ephemeral)
    _, metrics = await get(bot, "/metrics")
    for sample in (
        'answers_total{cause="code-error"}',
        'callbacks_total{status="202"}',
        "outbox_age_seconds",
    ):
        assert f"\ndagmedic_{sample} " in metrics


async def test_a_port_in_use_is_named(bot, airflow, tmp_path_factory):
    taken = {"DAGMEDIC_LISTEN": bot.url}
    with pytest.raises(UserError, match=r"Cannot listen on .* Set DAGMEDIC_LISTEN"):
        async with running_bot(tmp_path_factory.mktemp("second"), airflow.environment() | taken):
            pass
