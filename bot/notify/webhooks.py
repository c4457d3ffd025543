"""Tells a pager that an incident is open, acknowledged or resolved, always under the same key."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
import structlog

from bot.core import metrics
from bot.core.blocks import Message, Note
from bot.core.clock import Clock
from bot.core.errors import UserError
from bot.core.masking import Masker
from bot.core.ports import Place
from bot.core.text import Text, say
from bot.deployments.fleet import Fleet
from bot.incidents.quiet_hours import quiet_until
from bot.incidents.redaction import Redactor
from bot.incidents.silences import active_silences
from bot.incidents.tables import receivers, webhook_events
from bot.incidents.view import IncidentView, view_for
from bot.notify.http import SendError, send
from bot.notify.messages import subject_to_open
from bot.notify.notifier import PAGE_JOB
from bot.notify.wording import Wording
from bot.runbooks import Library
from bot.settings.alerts import Webhook
from bot.settings.model import Settings
from bot.store.database import Database, upsert
from bot.store.jobs import Job
from bot.store.outbox import Outbox

FAILURES_BEFORE_TELLING = 3
FAILURES_BEFORE_GIVING_UP = 5  # for a page that had to wait for more than a day
GIVE_UP_AFTER = timedelta(days=1)
MOST_SUBJECTS = 100

_PAGERDUTY_ACTIONS = {"open": "trigger", "acknowledge": "acknowledge", "resolve": "resolve"}
# These fault the request itself, so sending it again cannot help. A 401, 403 or 404 can pass.
_NEVER_ACCEPTED = (400, 413, 422)
_LOSSES = {
    "open": "*Incident {} did not reach the pager.*",
    "acknowledge": "*The pager may escalate incident {}, though it is acknowledged.*",
    "resolve": "*Incident {} is over, but still open in the pager.*",
}

log = structlog.get_logger()


@dataclass(frozen=True)
class Webhooks:
    settings: Settings
    clock: Clock
    database: Database
    outbox: Outbox
    fleet: Fleet
    library: Library
    masker: Masker
    redactor: Redactor
    _in_flight: Counter[str] = field(default_factory=Counter)
    _silent: set[str] = field(default_factory=set)  # the webhooks whose last call got no answer

    def __post_init__(self) -> None:
        for name in self.settings.alerts.webhooks:
            metrics.webhook_events.labels(name, "dropped")  # Prometheus sees no rise in a series' first value

    async def page(self, job: Job) -> datetime | None:
        """Sends the next event that the webhook lacks, and runs again until it lacks none."""
        number, _, name = job.key.partition("/")
        key = {"incident_id": int(number), "webhook": name}
        async with self.database.transaction() as transaction:
            view = await view_for(transaction, int(number), name, "webhook")
            last = await transaction.scalar(sa.select(webhook_events.c.event).filter_by(**key))
            silences = await active_silences(transaction, self.clock())
        webhook = self.settings.alerts.webhooks.get(name)
        if not (view and webhook and self.fleet.find(view.incident.deployment)):
            return None
        deployment = view.incident.deployment
        is_muted = all(silences.is_muted(deployment, line.subject, line.dag_id) for line in view.open)
        is_quiet = is_muted or bool(view.incident.snoozed_until)
        event = _next_event(view, last, is_quiet=is_quiet)
        if event is None:
            return None
        if event == "open" and (webhook.unacknowledged_for or all(e.quiet_hours for e in view.receivers)):
            if is_quiet or not view.open or (webhook.unacknowledged_for and view.incident.acknowledged_by):
                return None
            if due := self._not_before(job, webhook, view):
                return due
        try:
            await self._send(name, webhook, event, view)
        except SendError as error:
            await self._retry_or_give_up(job, name, event, view, error)
            return None
        metrics.webhook_events.labels(name, "sent").inc()
        async with self.database.transaction() as transaction:
            insert = upsert(transaction, webhook_events).values(**key, event=event)
            await transaction.execute(insert.on_conflict_do_update(index_elements=key, set_={"event": event}))
        return self.clock()

    def _not_before(self, job: Job, webhook: Webhook, view: IncidentView) -> datetime | None:
        """The job was made when there was first something to send, so the wait counts from then."""
        now = self.clock()
        if job.created_at <= now < (due := job.created_at + (webhook.unacknowledged_for or timedelta())):
            return due
        ends = [quiet_until(self.settings.alerts, row.quiet_hours or (), now) for row in view.receivers]
        return min(filter(None, ends)) if all(ends) else None

    async def _send(self, name: str, webhook: Webhook, event: str, view: IncidentView) -> None:
        # One call at a time waits for a webhook that is silent, which leaves the workers to the others.
        if name in self._silent and self._in_flight[name]:
            raise SendError("it gave no answer")
        self._in_flight[name] += 1
        try:
            body = self._body(event, await self.redactor.behind([webhook]).view(view))
            if webhook.pagerduty_key:
                body = _for_pagerduty(body, webhook.pagerduty_key.get_secret_value())
            token = webhook.token.get_secret_value() if webhook.token else None
            await send("POST", webhook.url, body, {"Authorization": f"Bearer {token}"} if token else None)
        except SendError as error:
            (self._silent.discard if error.status else self._silent.add)(name)
            raise
        except Exception as error:
            log.exception("could not make a webhook's request", webhook=name)
            raise SendError(f"I could not make the request ({type(error).__name__})") from None
        finally:
            self._in_flight[name] -= 1
        self._silent.discard(name)

    async def _retry_or_give_up(
        self, job: Job, name: str, event: str, view: IncidentView, error: SendError
    ) -> None:
        """Raises to have the job run again. An event that is given up on is reported in the chat."""
        is_refused = error.status in _NEVER_ACCEPTED
        if not is_refused and (
            job.failures < FAILURES_BEFORE_GIVING_UP or self.clock() - job.created_at <= GIVE_UP_AFTER
        ):
            metrics.webhook_events.labels(name, "failed").inc()
            if job.failures + 1 == FAILURES_BEFORE_TELLING:
                text = "⚠️ The webhook `{}` is not taking incidents: {}. I keep trying for a day."
                await self._tell(view, f"{name}/{self.clock().date()}", say(text, name, error))
            raise UserError(f"The webhook {name} failed: {error}.") from None
        metrics.webhook_events.labels(name, "dropped").inc()
        log.error("a webhook event was dropped", webhook=name, action=event, error=str(error))
        loss = say(_LOSSES[event], view.incident.id)
        if is_refused:
            text = "⚠️ {} The webhook `{}` refused the event: {}."
        else:
            text = "⚠️ {} The webhook `{}` failed for a day, so I stopped trying: {}."
        advice = []
        # Only PagerDuty's words are shown: another server's may repeat its secret address.
        if is_refused and self.settings.alerts.webhooks[name].pagerduty_key:
            reason = " ".join(self.masker.mask(error.reason).split())[:200] or "nothing"
            advice.append(Note(say("PagerDuty said: {}", reason)))
        key = f"{name}/{view.incident.id}/{view.incident.episode}/{event}"
        await self._tell(view, key, say(text, loss, name, error), *advice)

    def _body(self, event: str, view: IncidentView) -> dict[str, Any]:
        incident = view.incident
        words = Wording(self.fleet, self.library, view)
        adviser = self.fleet.named(incident.deployment).adviser(self.library, self.settings.slack.command)
        return {
            "event": event,
            # The time keeps keys apart when a new database counts from one again.
            "key": f"dagmedic-{incident.deployment}-{incident.id}-{incident.opened_at.timestamp():.0f}",
            "incident": incident.id,
            "deployment": incident.deployment,
            "cause": incident.cause,
            "severity": view.severity,
            "summary": f"{words.name}: {words.trouble}",
            "subjects": view.subjects[:MOST_SUBJECTS],
            "url": adviser.url(subject_to_open(view)),
            "opened_at": incident.opened_at.isoformat(),
        }

    async def _tell(self, view: IncidentView, key: str, headline: Text, *notes: Note) -> None:
        """Posts in the default channel or, with none, wherever the incident's alert went."""
        alerted = sa.select(receivers.c.channel).filter_by(incident_id=view.incident.id, mode="alert")
        async with self.database.transaction() as transaction:
            default = self.settings.channel
            for channel in {default} if default else set(await transaction.scalars(alerted)):
                message = Message(headline, notes)
                await self.outbox.say(transaction, f"{PAGE_JOB}/{key}", Place(channel), message)


def _next_event(view: IncidentView, last: str | None, *, is_quiet: bool) -> str | None:
    """A pager knows nothing of an incident until it is opened, so that always comes first."""
    if last is None:
        return "open"
    if last == "resolve":
        return "open" if view.open and not is_quiet else None
    if not view.open:
        return "resolve"
    is_taken = view.incident.acknowledged_by or view.incident.snoozed_until
    if last == "acknowledge" and not (is_taken or is_quiet):
        return "resolve"  # and then "open": PagerDuty does not page again for an acknowledged key
    return "acknowledge" if is_taken and last == "open" else None


def _for_pagerduty(body: dict[str, Any], routing_key: str) -> dict[str, Any]:
    """The shape of PagerDuty's Events API v2."""
    return {
        "routing_key": routing_key,
        "event_action": _PAGERDUTY_ACTIONS[body["event"]],
        "dedup_key": body["key"],
        "payload": {
            "summary": body["summary"][:1024],
            "source": f"Airflow {body['deployment']}",
            "severity": body["severity"],
            "class": body["cause"],
            "custom_details": {"incident": body["incident"], "subjects": body["subjects"]},
        },
        "links": [{"href": body["url"], "text": "Open in Airflow"}] if body["url"] else [],
    }
