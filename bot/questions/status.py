"""Reads the status of several deployments side by side."""

import asyncio
from collections.abc import AsyncGenerator, Sequence

from bot.access.readers import MayRead
from bot.core.errors import UserError
from bot.deployments.fleet import Deployment, Fleet
from bot.parsing.locate import STRAGGLER_SECONDS
from bot.parsing.words import spellings, words
from bot.reports.status.message import DeploymentStatus
from bot.reports.status.report import status
from bot.runbooks import Library
from bot.settings.alerts import AlertSettings
from bot.settings.model import DEFAULT_DEPLOYMENT

TIMEOUT_SECONDS = 25


def deployments_named(fleet: Fleet, typed: str) -> tuple[Deployment, ...]:
    names = [name for word in words(typed) for name in spellings(word)[-1:]]
    try:
        return tuple({each.name: each for each in map(fleet.named, names)}.values()) or fleet.deployments
    except UserError as error:
        raise UserError(f"{error} For one DAG, ask: why {names[-1]}") from error


async def read_statuses(
    readable: Sequence[tuple[Deployment, MayRead]], library: Library, alerts: AlertSettings
) -> AsyncGenerator[list[DeploymentStatus], None]:
    """Deployments that answer within a moment of one another come together; slower ones follow."""
    pending = {
        asyncio.create_task(_status_of(each, library, alerts, may_read)) for each, may_read in readable
    }
    try:
        ready: list[DeploymentStatus] = []
        while pending:
            has_answer = any(each.survey for each in ready)
            done, pending = await asyncio.wait(
                pending,
                timeout=STRAGGLER_SECONDS if has_answer else None,
                return_when=asyncio.ALL_COMPLETED if has_answer else asyncio.FIRST_COMPLETED,
            )
            ready += [each.result() for each in done]
            if has_answer or not pending:
                yield ready
                ready = []
    finally:
        for each in pending:
            each.cancel()


async def _status_of(
    deployment: Deployment, library: Library, alerts: AlertSettings, may_read: MayRead
) -> DeploymentStatus:
    is_unnamed = deployment.name == DEFAULT_DEPLOYMENT and not deployment.one_of_several
    name = "Airflow" if is_unnamed else deployment.name
    adviser = deployment.adviser(library, "")
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            return DeploymentStatus(
                name,
                adviser,
                await status(deployment.sources, deployment.rule_config, may_read, alerts, deployment.name),
            )
    except UserError as error:
        return DeploymentStatus(name, adviser, error=str(error))
    except TimeoutError:
        return DeploymentStatus(name, adviser, error=f"Airflow did not answer within {TIMEOUT_SECONDS} s.")
