"""What is reported when diagnosing or filing fails, so that every failure still reaches a person."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import structlog

from bot.airflow.model import BrokenFile, Run, TaskInstance
from bot.core.blocks import Message, Paragraph
from bot.core.clock import Clock
from bot.core.ports import Place
from bot.core.text import code, counted, listing, say
from bot.deployments.fleet import Deployment
from bot.diagnosis.causes import unexplained
from bot.diagnosis.findings import Finding, Fix, Subject
from bot.diagnosis.naming import run_subject, task_subject
from bot.diagnosis.rules.ids import IMPORT_ERROR
from bot.incidents.alert import Alert
from bot.incidents.grouping import fingerprint
from bot.incidents.lifecycle import Lifecycle
from bot.settings.model import Settings
from bot.store.database import Database
from bot.store.outbox import Outbox

NOT_READ = "so many tasks failed at once that I read only a sample of the logs"
OWN_FAULT = "my diagnosis failed; my own log has the reason"

log = structlog.get_logger()


def failure(failed: TaskInstance | Run, reason: str) -> Finding:
    if isinstance(failed, TaskInstance):
        summary = say("`{}` failed", failed.task_id)
        subject = task_subject(failed)
    else:
        summary = say("a run failed")
        subject = run_subject(failed)
    return unexplained(
        subject=subject,
        summary=summary,
        evidence=(say("The run is `{}`. I name no cause, because {}.", failed.run_id, reason),),
        fixes=(Fix(remedy="retry", dag_id=failed.dag_id, run_id=failed.run_id),),
        since=failed.end,
    )


def _undiagnosed(alert: Alert) -> Alert:
    """Keeps none of the words of a finding that could not be stored, since they may be the reason."""
    finding, task_id = alert.finding, alert.finding.subject.task_id
    bare = unexplained(
        subject=finding.subject,
        summary=say("something went wrong with `{}`", task_id) if task_id else say("something went wrong"),
        evidence=(
            say("I name no cause, because I could not store my diagnosis; my own log has the reason."),
        ),
        alertable=finding.alertable,
    )
    return replace(alert, finding=bare, evidence=None, presumption=None, shared_resource=None)


def broken_file(broken: BrokenFile, reason: str) -> Finding:
    return Finding(
        cause=IMPORT_ERROR,
        subject=Subject(kind="file", name=broken.file),
        confidence="high",
        retry="futile",
        summary=say("it fails to import"),
        evidence=(say("I show no error, because {}.", reason),),
    )


@contextmanager
def contained(step: str) -> Iterator[None]:
    """Logs a fault and goes on, for a step that must not stop the ones after it."""
    try:
        yield
    except Exception:
        log.exception("a step failed", step=step)


@dataclass(frozen=True)
class SafeFiler:
    """Files alerts so that one that cannot be stored holds up no other."""

    settings: Settings
    clock: Clock
    database: Database
    outbox: Outbox
    lifecycle: Lifecycle

    async def file(self, deployment: Deployment, alerts: Sequence[Alert]) -> list[Alert]:
        """Tries them together, then each alone, then without its diagnosis, and at last posts a notice.

        Returns those that were not filed whole. Raises only if the notice cannot be stored either.
        """

        async def is_filed(*some: Alert) -> bool:
            with contained("filing"):
                await self.lifecycle.file(deployment, some)
                return True
            return False

        if await is_filed(*alerts):
            return []
        refused = [each for each in alerts if len(alerts) == 1 or not await is_filed(each)]
        if unfiled := [each for each in refused if not await is_filed(_undiagnosed(each))]:
            await self._post_notice(deployment, unfiled)
        return refused

    async def _post_notice(self, deployment: Deployment, unfiled: Sequence[Alert]) -> None:
        """Routing may have failed, so it uses the default channel, and no name if any DAG is restricted."""
        settings = self.settings
        channel = settings.channel or next(
            (each.channel for each in settings.alerts.routes if each.channel), None
        )
        subjects = sorted({deployment.qualify(each.subject) for each in unfiled})
        if channel is None:
            log.error("trouble was not filed, and there is no channel to tell", subjects=subjects)
            return
        names = (
            say("{}", counted(len(subjects), "DAG"))
            if settings.fixes.readers
            else listing(map(code, subjects))
        )
        advice = say(
            "`{} status` shows what is wrong. This is a fault in dagmedic, and its log has the error.",
            settings.slack.command,
        )
        message = Message(
            say("🔴 Something went wrong in {}, and I could not open an incident for it.", names),
            (Paragraph(advice),),
        )
        key = f"unfiled/{self.clock():%Y-%m-%dT%H}/{fingerprint(*subjects)}"  # once an hour
        async with self.database.transaction() as transaction:
            await self.outbox.say(transaction, key, Place(channel), message)
