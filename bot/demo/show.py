"""Runs the demo: a real Airflow, the real bot, and a chat page in place of Slack."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial

from bot.core.threads import ThreadPool
from bot.demo.airflow import LOGINS, LocalAirflow, free_port
from bot.demo.chat import SlackStandIn
from bot.demo.chat.workspace import ALERTS, OPERATORS
from bot.demo.scenes import Incidents
from bot.demo.supervisor import Supervisor
from bot.deployments.copies import copies
from bot.service import Service, serving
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
class SceneButton:
    """A sidebar button. It stages or repairs a scene, then says what to try."""

    label: str
    scene: str
    hint: str
    repairs: bool = False


BUTTONS = (
    SceneButton("Take the warehouse down", "storm", "Twelve DAGs are about to fail. Watch for one alert."),
    SceneButton(
        "Bring the warehouse back", "storm", "It is back. Retry the runs from the alert.", repairs=True
    ),
    SceneButton(
        "Deploy a bug", "bad-deploy", "order_totals worked, and is about to fail. Watch for the diff."
    ),
    SceneButton(
        "Revert that deploy", "bad-deploy", "Its alert's thread will say so. Then retry.", repairs=True
    ),
    SceneButton("Fill a pool", "stall", "In a moment, try /airflow why refresh_dashboards."),
    SceneButton("Break an upstream DAG", "chain", "In a moment, try /airflow why revenue_report, or eta."),
    SceneButton("Deliver its missing file", "chain", "The file is there. Retry ingest_orders.", repairs=True),
    SceneButton(
        "Add a DAG to backfill", "backfill", "Try /airflow backfill usage_rollup 2025-03-01 2025-03-10."
    ),
    SceneButton(
        "Deploy the fix for the slow file", "parse-timeout", "Its alert will close itself.", repairs=True
    ),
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

        def report(problem: str) -> None:
            slack.sidebar.note = f"{welcome} ⚠️ {problem}"
            on_trouble(problem)

        async with serving(_settings(airflow, slack, address)) as service:
            loop = asyncio.get_running_loop()
            incidents.has_copy = lambda file: asyncio.run_coroutine_threadsafe(
                _has_copy(service, file), loop
            ).result()
            await slack.connected()
            on_ready(slack.url)
            await asyncio.gather(Supervisor(airflow.sandbox, report).run(), _in_background(incidents.stage))


async def _has_copy(service: Service, file: str) -> bool:
    query = copies.select().where(copies.c.file.endswith(file))
    async with service.database.transaction() as transaction:
        return await transaction.scalar(query) is not None


def _settings(airflow: LocalAirflow, slack: SlackStandIn, address: BotAddress) -> Settings:
    config = airflow.home / "dagmedic.toml"
    config.write_text(
        f'[alerts]\nsweep_every = "{POLL_SECONDS}s"\n'
        '[fixes.retry_later]\ngive_up_after = "30m"'  # so that the first try comes in 30 s
    )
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
    def handler(button: SceneButton) -> Callable[[], Awaitable[str]]:
        async def press() -> str:
            await _in_background(
                partial(incidents.repair if button.repairs else incidents.stage, button.scene)
            )
            return button.hint

        return press

    slack.sidebar.note = (
        f"A real Airflow {airflow.version} is running DAGs that go wrong. Alerts arrive over the first two "
        f"minutes. Log in to it as {LOGIN}, password {LOGINS[LOGIN]}."
    )
    slack.sidebar.suggestions = [f"/airflow {each}" for each in SUGGESTIONS]
    slack.sidebar.links = {"Open Airflow": airflow.url}
    slack.sidebar.scenes = {button.label: handler(button) for button in BUTTONS}


async def _in_background(work: Callable[[], None]) -> None:
    """Not `asyncio.to_thread`: Ctrl-C would wait for its thread, which may wait minutes for Airflow."""
    await ThreadPool(1).run(work)
