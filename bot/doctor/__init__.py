"""The checks of `dagmedic doctor`. They change nothing in Airflow and post nothing."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import starmap

from bot.core.errors import UserError
from bot.core.masking import Masker
from bot.deployments.fleet import connect, fleet_of
from bot.deployments.optional_sources import open_sources
from bot.doctor.airflow import Check, check_connection
from bot.doctor.names import review_names
from bot.doctor.slack import check_slack
from bot.evidence.sources import OptionalSource
from bot.runbooks import Library
from bot.settings.deployments import DeploymentSettings
from bot.settings.model import DEFAULT_DEPLOYMENT, Settings
from bot.settings.review import Problem, review
from bot.store.migrate import schema_state

SOURCE_SECONDS = 30


async def check_everything(settings: Settings) -> dict[str, list[Check]]:
    masker = Masker(settings.mask, settings.secrets())
    library = Library.load(settings.runbooks)
    channels = [settings.channel, *(route.channel for route in settings.alerts.routes)]
    people = [
        *settings.operators,
        *(who for route in settings.alerts.routes for who in route.mention),
        *(who for rule in (*settings.fixes.allow, *settings.fixes.readers) for who in rule.who),
    ]
    (airflow, problems), slack, database = await asyncio.gather(
        _check_airflow(settings, masker, library),
        check_slack(settings.slack, filter(None, channels), people),
        _check_database(settings),
    )
    ours = [database, *_check_settings(settings, library)]
    ours += [
        Check(False if problem.is_error else None, problem.key, problem.message)
        for problem in (*review(settings, library.causes), *problems)
    ]
    sections = {**airflow, "Slack": slack, "The bot": ours}
    return {
        title: [replace(check, detail=masker.mask(check.detail)) for check in checks]
        for title, checks in sections.items()
    }


async def _check_airflow(
    settings: Settings, masker: Masker, library: Library
) -> tuple[dict[str, list[Check]], list[Problem]]:
    try:
        async with (
            connect(settings, masker) as connections,
            open_sources(settings, connections, masker.mask) as sources,
        ):
            results = await asyncio.gather(*map(check_connection, connections.values()))
            for checks, name in zip(results, sources, strict=True):
                check_source = partial(_check_source, settings.deployments[name])
                checks.extend(await asyncio.gather(*starmap(check_source, sources[name].items())))
            # An Airflow that cannot be read has its own error, and would make every name look wrong.
            is_any_read = any(check.ok and check.label == "Reads" for checks in results for check in checks)
            fleet = fleet_of(connections, settings, library)
            problems = await review_names(settings, fleet, library) if is_any_read else []
    except UserError as error:
        return {"Airflow": [Check(False, "Settings", str(error))]}, []
    titles = ("Airflow" if name == DEFAULT_DEPLOYMENT else f"Airflow ({name})" for name in connections)
    return dict(zip(titles, results, strict=True)), problems


async def _check_source(settings: DeploymentSettings, name: str, optional: OptionalSource) -> Check:
    # One that came with the platform's login was not asked for, so the bot is sound without it.
    failed = False if getattr(settings, name, True) else None
    label = name.replace("_", " ").capitalize()
    try:
        async with asyncio.timeout(SOURCE_SECONDS):
            return Check(True, label, await optional.source.check())
    except TimeoutError:
        return Check(failed, label, f"It did not answer within {SOURCE_SECONDS} s.")
    except UserError as error:
        return Check(failed, label, str(error))


async def _check_database(settings: Settings) -> Check:
    try:
        return Check(True, "Database", await schema_state(settings.database_url.get_secret_value()))
    except UserError as error:
        return Check(False, "Database", str(error))


def _check_settings(settings: Settings, library: Library) -> Iterator[Check]:
    if settings.channel is None:
        yield Check(False, "Alert channel", "Set DAGMEDIC_CHANNEL: alerts that no route takes go there.")
    if settings.fixes.read_only or not (settings.operators or settings.fixes.allow):
        reason = "fixes.read_only is set" if settings.fixes.read_only else "DAGMEDIC_OPERATORS is not set"
        yield Check(None, "Fixes", f"nobody may apply one, because {reason}")
    if not (settings.poll_seconds or settings.callback_token):
        yield Check(None, "Alerts", "none will be sent: DAGMEDIC_POLL_SECONDS is 0 and callbacks are off")
    elif not settings.poll_seconds:
        yield Check(None, "Alerts", "only from callbacks, which miss killed tasks and all that is not red")
    else:
        callbacks = "on" if settings.callback_token else "off (DAGMEDIC_CALLBACK_TOKEN)"
        yield Check(True, "Alerts", f"a poll every {settings.poll_seconds:g} s; callbacks are {callbacks}")
    yield from (Check(False, "Runbook", str(problem)) for problem in library.problems)
    if not library.problems:
        yield Check(True, "Runbooks", f"{len(library.causes)} causes")
