"""The socket comes back by itself, and every alarm shows it while it does not."""

from datetime import timedelta
from pathlib import Path

import pytest
import yaml
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.notify import heartbeat
from bot.slack import gateway
from tests.support.bot import running_bot
from tests.support.replica import eventually

MANIFEST = Path(__file__).parents[2] / "deploy" / "kubernetes.yaml"


@pytest.fixture(autouse=True)
def quick_checks(monkeypatch):
    monkeypatch.setattr(gateway, "RECHECK_SECONDS", 0.1)
    monkeypatch.setattr(gateway, "TOKEN_CHECK_SECONDS", 0.3)
    monkeypatch.setattr(gateway, "PING_SECONDS", 1)


async def get(bot, path):
    async with bot.http.get(bot.url + path) as response:
        return response.status, await response.text()


async def readiness(bot, wanted):
    async def report():
        status, body = await get(bot, "/readyz")
        return status == wanted and body

    return await eventually(report, f"/readyz to answer {wanted}")


def kubernetes_probe():
    (deployment,) = (
        each for each in yaml.safe_load_all(MANIFEST.read_text()) if each["kind"] == "Deployment"
    )
    return deployment["spec"]["template"]["spec"]["containers"][0]["readinessProbe"]["httpGet"]["path"]


async def test_a_failed_handshake_is_followed_by_a_new_url_at_the_start_and_later(airflow, slack, tmp_path):
    slack.faults.handshakes_to_refuse = 1
    async with running_bot(tmp_path, airflow.environment(), slack=slack):
        slack.faults.handshakes_to_refuse = 1
        await slack.drop_sockets()
        await slack.connected()
        await slack.on_call.ask("/airflow help", lambda message: message.ephemeral)
        assert slack.faults.handshakes_to_refuse == 0


async def test_a_dead_socket_shows_and_kubernetes_still_sends_callbacks(bot, airflow):
    await readiness(bot, 200)
    assert "\ndagmedic_slack_connected 1" in (await get(bot, "/metrics"))[1]
    bot.slack.faults.handshakes_to_refuse = 1000
    await bot.slack.drop_sockets()

    assert "socket is down" in await readiness(bot, 503)
    assert "\ndagmedic_slack_connected 0" in (await get(bot, "/metrics"))[1]
    assert (await get(bot, kubernetes_probe()))[0] == 200
    assert (await bot.callback(dag_id="sales", run_id=airflow.fail("sales")))[0] == 202
    await bot.slack.wait_for_message("sales")

    bot.slack.faults.handshakes_to_refuse = 0
    await readiness(bot, 200)


@pytest.mark.parametrize("token", ["app_token", "bot_token"])
async def test_a_token_revoked_while_the_socket_stays_open_is_named(airflow, slack, tmp_path, token):
    async with running_bot(tmp_path, airflow.environment(), slack=slack) as bot:
        await readiness(bot, 200)
        slack.faults.revoked_tokens.add(getattr(slack, token))
        assert f"SLACK_{token.upper()} (token_revoked)" in await readiness(bot, 503)
        assert "\ndagmedic_slack_connected 0" in (await get(bot, "/metrics"))[1]
        slack.faults.revoked_tokens.clear()
        await readiness(bot, 200)
        slack.rejections.clear()


async def test_only_slack_can_be_excluded_from_readiness(bot):
    assert (await get(bot, "/readyz?exclude=database"))[0] == 400


async def test_the_heartbeat_stops_while_the_socket_is_dead(airflow, tmp_path, monkeypatch):
    # The scheduled beat is sent once; after that the test asks for each one.
    monkeypatch.setattr(heartbeat, "BEAT_EVERY", timedelta(days=1))
    monkeypatch.setattr(heartbeat, "RECHECK_AFTER", timedelta(seconds=0.1))
    beats = []

    async def take(request):
        beats.append(request.method)
        return web.Response()

    app = web.Application()
    app.router.add_get("/", take)
    async with TestServer(app) as monitor:
        toml = f'[alerts]\nheartbeat_url = "{monitor.make_url("/")}"'
        async with running_bot(tmp_path, airflow.environment(), toml=toml) as bot:
            await eventually(lambda: beats, "the first beat")
            bot.slack.faults.handshakes_to_refuse = 1000
            await bot.slack.drop_sockets()
            await readiness(bot, 503)
            await bot.runtime.heartbeat.beat(None)
            assert len(beats) == 1

            bot.slack.faults.handshakes_to_refuse = 0
            await readiness(bot, 200)
            await bot.runtime.heartbeat.beat(None)
            assert len(beats) == 2
