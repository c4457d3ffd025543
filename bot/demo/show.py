"""The whole product on this machine: a real Airflow, the real bot, and a chat page in place of Slack."""

import asyncio
import secrets
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial

from bot.demo.airflow import LOGINS, LocalAirflow, free_port
from bot.demo.chat import SlackStandIn
from bot.demo.chat.workspace import ALERTS, OPERATORS
from bot.demo.incidents import Incidents
from bot.demo.keeper import Keeper
from bot.service import serving
from bot.settings.load import load_settings
from bot.settings.model import Settings

POLL_SECONDS = 10
LOGIN = "admin"

SUGGESTIONS = (
    "status",
    "why scan_kpi",
    "why customer_export",
    "why regional_forecast",
    "why ledger_close",
    "why inventory_snapshot",
    "when inventory_snapshot",
    "check scan_kpi",
    "incidents",
    "help",
)


@dataclass(frozen=True)
class Cue:
    """A sidebar button. It stages or repairs a scene, then says what to try."""

    label: str
    scene: str
    hint: str
    repairs: bool = False


CUES = (
    Cue("Take the warehouse down", "storm", "Twelve DAGs are about to fail. Watch for one alert."),
    Cue("Bring the warehouse back", "storm", "It is back. Retry the runs from the alert.", repairs=True),
    Cue("Fill a pool", "stall", "In a moment, try /airflow why refresh_dashboards."),
    Cue("Break an upstream DAG", "chain", "In a moment, try /airflow why revenue_report, or eta."),
    Cue("Deliver its missing file", "chain", "The file is there. Retry ingest_orders.", repairs=True),
    Cue("Add a DAG to backfill", "backfill", "Try /airflow backfill usage_rollup 2025-03-01 2025-03-10."),
    Cue("Deploy the fix for the slow file", "parse-timeout", "Its alert will close itself.", repairs=True),
)


@dataclass(frozen=True)
class BotAddress:
    """Chosen before Airflow starts, because its plugin must know where to report."""

    port: int = field(default_factory=free_port)
    token: str = field(default_factory=secrets.token_urlsafe)

    def for_airflow(self) -> dict[str, str]:
        return {
            "DAGMEDIC_CALLBACK_URL": f"http://127.0.0.1:{self.port}",
            "DAGMEDIC_CALLBACK_TOKEN": self.token,
        }


async def show(
    airflow: LocalAirflow,
    incidents: Incidents,
    address: BotAddress,
    page_port: int,
    on_ready: Callable[[str], None],
    on_trouble: Callable[[str], None],
) -> None:
    """Runs until it is cancelled."""
    async with SlackStandIn(port=page_port) as slack:
        _fill_sidebar(slack, airflow, incidents)
        welcome = slack.sidebar.note

        def report(news: str) -> None:
            slack.sidebar.note = f"{welcome} ⚠️ {news}"
            on_trouble(news)

        async with serving(_settings(airflow, slack, address)):
            await slack.connected()
            on_ready(slack.url)
            await asyncio.gather(Keeper(airflow.sandbox, report).run(), _in_background(incidents.stage))


def _settings(airflow: LocalAirflow, slack: SlackStandIn, address: BotAddress) -> Settings:
    config = airflow.home / "dagmedic.toml"
    config.write_text("")
    environment = {
        **slack.environment(),
        "AIRFLOW_API_URL": airflow.url,
        "AIRFLOW_USERNAME": LOGIN,
        "AIRFLOW_PASSWORD": LOGINS[LOGIN],
        "DAGMEDIC_CHANNEL": ALERTS,
        "DAGMEDIC_OPERATORS": OPERATORS,
        "DAGMEDIC_CALLBACK_TOKEN": address.token,
        "DAGMEDIC_LISTEN": f"127.0.0.1:{address.port}",
        "DAGMEDIC_DATABASE_URL": f"sqlite:///{airflow.home / 'dagmedic.db'}",
        "DAGMEDIC_POLL_SECONDS": str(POLL_SECONDS),
    }
    return load_settings(config, environment)


def _fill_sidebar(slack: SlackStandIn, airflow: LocalAirflow, incidents: Incidents) -> None:
    def playing(cue: Cue) -> Callable[[], Awaitable[str]]:
        async def play() -> str:
            await _in_background(partial(incidents.repair if cue.repairs else incidents.stage, cue.scene))
            return cue.hint

        return play

    slack.sidebar.note = (
        f"A real Airflow {airflow.version} is running DAGs that go wrong. Alerts arrive over the first two "
        f"minutes. Log in to it as {LOGIN}, password {LOGINS[LOGIN]}."
    )
    slack.sidebar.suggestions = [f"/airflow {each}" for each in SUGGESTIONS]
    slack.sidebar.links = {"Open Airflow": airflow.url}
    slack.sidebar.scenes = {cue.label: playing(cue) for cue in CUES}


async def _in_background(work: Callable[[], None]) -> None:
    """Not `asyncio.to_thread`: Ctrl-C would wait for its thread, which may wait minutes for Airflow."""
    outcome: Future[None] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            work()
        except Exception as error:  # noqa: BLE001 - raised again where it is awaited
            outcome.set_exception(error)
        else:
            outcome.set_result(None)

    threading.Thread(target=run, daemon=True).start()
    await asyncio.wrap_future(outcome)
