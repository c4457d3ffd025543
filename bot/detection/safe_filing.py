"""Files sightings so that one that cannot be filed holds up no other, and still reaches a person."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import structlog

from bot.core.blocks import Message, Paragraph
from bot.core.ports import Place
from bot.core.text import code, counted, listing, say
from bot.deployments.fleet import Deployment
from bot.detection import fallback
from bot.incidents.alert import Alert
from bot.incidents.fingerprint import digest
from bot.incidents.lifecycle import Ledger
from bot.runtime import Runtime

log = structlog.get_logger()


@contextmanager
def contained(step: str) -> Iterator[None]:
    """Logs a fault and goes on, for a step that must not stop the ones after it."""
    try:
        yield
    except Exception:
        log.exception("a step failed", step=step)


async def file_or_tell(
    runtime: Runtime, ledger: Ledger, deployment: Deployment, sightings: Sequence[Alert]
) -> list[Alert]:
    """Tries them together, then each alone, then without its diagnosis, and at last posts a bare notice.

    Returns those that were not filed whole. Raises only if the notice cannot be stored either.
    """

    async def is_filed(some: Sequence[Alert]) -> bool:
        with contained("filing"):
            await ledger.file(deployment, some)
            return True
        return False

    if await is_filed(sightings):
        return []
    refused = [each for each in sightings if len(sightings) == 1 or not await is_filed([each])]
    if unfiled := [each for each in refused if not await is_filed([_bare(each)])]:
        await _tell(runtime, deployment, unfiled)
    return refused


def _bare(sighting: Alert) -> Alert:
    return replace(
        sighting,
        finding=fallback.unstored(sighting.finding),
        evidence=None,
        presumption=None,
        shared_thing=None,
    )


async def _tell(runtime: Runtime, deployment: Deployment, unfiled: Sequence[Alert]) -> None:
    """Routing may be what failed, so this uses the default channel, and no name if any DAG is restricted."""
    settings = runtime.settings
    channel = settings.channel or next(
        (each.channel for each in settings.alerts.routes if each.channel), None
    )
    subjects = sorted({deployment.qualify(each.subject) for each in unfiled})
    if channel is None:
        log.error("trouble was not filed, and there is no channel to tell", subjects=subjects)
        return
    names = (
        say("{}", counted(len(subjects), "DAG")) if settings.fixes.readers else listing(map(code, subjects))
    )
    advice = say(
        "`{} status` shows what is wrong. This is a fault in dagmedic, and its log has the error.",
        settings.slack.command,
    )
    message = Message(
        say("🔴 Something went wrong in {}, and I could not open an incident for it.", names),
        (Paragraph(advice),),
    )
    key = f"unfiled/{runtime.clock():%Y-%m-%dT%H}/{digest(*subjects)}"  # once an hour
    async with runtime.database.transaction() as transaction:
        await runtime.outbox.say(transaction, key, Place(channel), message)
