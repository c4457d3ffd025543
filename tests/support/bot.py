"""The real service, talking to the Slack stand-in."""

from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from bot.demo.airflow import free_port
from bot.demo.chat import SlackStandIn
from bot.demo.chat.workspace import ALERTS, OPERATORS
from bot.service import Service, serving
from bot.settings.load import load_settings
from tests.support.servers import CALLBACK_TOKEN


@dataclass
class RunningBot:
    slack: SlackStandIn
    runtime: Service
    url: str
    http: aiohttp.ClientSession

    async def callback(self, token=CALLBACK_TOKEN, **body):
        """Reports a failure as the plugin would, and gives the status and the answer."""
        headers = {"Authorization": f"Bearer {token}"}
        async with self.http.post(f"{self.url}/callbacks/airflow", json=body, headers=headers) as response:
            return response.status, await response.json()


def bot_environment(folder, slack, port, over_http=False):
    """Everything but Airflow. The poll is off, so that a test hears only of what it reports."""
    return {
        **slack.environment(f"http://127.0.0.1:{port}/slack/events" if over_http else None),
        "DAGMEDIC_CHANNEL": ALERTS,
        "DAGMEDIC_OPERATORS": OPERATORS,
        "DAGMEDIC_CALLBACK_TOKEN": CALLBACK_TOKEN,
        "DAGMEDIC_LISTEN": f"127.0.0.1:{port}",
        "DAGMEDIC_DATABASE_URL": f"sqlite:///{folder}/dagmedic.db",
        "DAGMEDIC_POLL_SECONDS": "0",
    }


@asynccontextmanager
async def running_bot(folder, environment, *, toml="", port=None, over_http=False, slack=None):
    """`environment` names the Airflow and overrides `bot_environment`. Pass `slack` to restart the bot."""
    if slack is None:
        options = {"toml": toml, "port": port, "over_http": over_http}
        async with (
            SlackStandIn(deadline=20, patience=60) as slack,
            running_bot(folder, environment, slack=slack, **options) as bot,
        ):
            yield bot
        return
    port = port or free_port()
    config = Path(folder) / "dagmedic.toml"
    config.write_text(toml)
    settings = load_settings(config, bot_environment(folder, slack, port, over_http) | environment)
    async with serving(settings) as runtime, aiohttp.ClientSession() as http:
        if not over_http:
            await slack.connected()
        yield RunningBot(slack, runtime, f"http://127.0.0.1:{port}", http)
