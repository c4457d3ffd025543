"""Tells a pager that an incident is open, acknowledged or resolved, always under the same key."""

from collections import Counter
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
import structlog

from bot.access.redaction import Screen
from bot.core import metrics
from bot.core.blocks import Message, Note
from bot.core.errors import UserError
from bot.core.ports import Place
from bot.core.text import Text, say
from bot.incidents.silences import mutes_in_force
from bot.incidents.tables import audiences, pages
from bot.incidents.view import IncidentView, tally_for
from bot.notify.http import SendError, send
from bot.notify.messages import subject_to_open
from bot.notify.wording import Wording
from bot.runtime import Runtime
from bot.settings.alerts import Webhook
from bot.store.database import Transaction, upsert
from bot.store.jobs import Job

PAGE_JOB = "page"
FAILURES_BEFORE_TELLING = 3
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


async def schedule_page(runtime: Runtime, transaction: Transaction, incident_id: int, webhook: str) -> None:
    await runtime.jobs.schedule(transaction, PAGE_JOB, f"{incident_id}/{webhook}")


class Webhooks:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._in_flight: Counter[str] = Counter()
        self._silent: set[str] = set()  # the webhooks whose last call got no answer
        runtime.jobs.register(PAGE_JOB, self._page, at_once=8)
        for name in runtime.settings.alerts.webhooks:
            metrics.webhook_events.labels(name, "dropped")  # Prometheus sees no rise in a series' first value

    async def _page(self, job: Job) -> datetime | None:
        runtime = self._runtime
        number, _, name = job.key.partition("/")
        key = {"incident_id": int(number), "webhook": name}
        async with runtime.database.transaction() as transaction:
            tally = await tally_for(transaction, int(number), name, "webhook")
            last = await transaction.scalar(sa.select(pages.c.event).filter_by(**key))
            mutes = await mutes_in_force(transaction, runtime.clock())
        webhook = runtime.settings.alerts.webhooks.get(name)
        if not (tally and webhook and runtime.fleet.find(tally.incident.deployment)):
            return None
        deployment = tally.incident.deployment
        is_muted = all(mutes.muting(deployment, line.subject, line.dag_id) for line in tally.open)
        event = _next_event(tally, last, is_quiet=is_muted or bool(tally.incident.snoozed_until))
        if event is None:
            return None
        try:
            await self._send(name, webhook, event, tally)
        except SendError as error:
            await self._retry_or_give_up(job, name, event, tally, error)
            return None
        metrics.webhook_events.labels(name, "sent").inc()
        async with runtime.database.transaction() as transaction:
            insert = upsert(transaction, pages).values(**key, event=event)
            await transaction.execute(insert.on_conflict_do_update(index_elements=key, set_={"event": event}))
        return runtime.clock()

    async def _send(self, name: str, webhook: Webhook, event: str, tally: IncidentView) -> None:
        # One call at a time waits for a webhook that is silent, which leaves the workers to the others.
        if name in self._silent and self._in_flight[name]:
            raise SendError("it gave no answer")
        self._in_flight[name] += 1
        try:
            body = self._body(event, await Screen.behind(self._runtime, [webhook]).tally(tally))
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
        self, job: Job, name: str, event: str, tally: IncidentView, error: SendError
    ) -> None:
        """Raises to have the job run again. An event that is given up on is reported in the chat."""
        runtime = self._runtime
        is_refused = error.status in _NEVER_ACCEPTED
        if not is_refused and runtime.clock() - job.created_at <= GIVE_UP_AFTER:
            metrics.webhook_events.labels(name, "failed").inc()
            if job.failures + 1 == FAILURES_BEFORE_TELLING:
                text = "⚠️ The webhook `{}` is not taking incidents: {}. I keep trying for a day."
                await self._tell(tally, f"{name}/{runtime.clock().date()}", say(text, name, error))
            raise UserError(f"The webhook {name} failed: {error}.") from None
        metrics.webhook_events.labels(name, "dropped").inc()
        log.error("a webhook event was dropped", webhook=name, action=event, error=str(error))
        loss = say(_LOSSES[event], tally.incident.id)
        if is_refused:
            text = "⚠️ {} The webhook `{}` refused the event: {}."
        else:
            text = "⚠️ {} The webhook `{}` failed for a day, so I stopped trying: {}."
        advice = []
        # Only PagerDuty's words are shown: another server's may repeat its secret address.
        if is_refused and runtime.settings.alerts.webhooks[name].pagerduty_key:
            reason = " ".join(runtime.masker.mask(error.reason).split())[:200] or "nothing"
            advice.append(Note(say("PagerDuty said: {}", reason)))
        key = f"{name}/{tally.incident.id}/{tally.incident.episode}/{event}"
        await self._tell(tally, key, say(text, loss, name, error), *advice)

    def _body(self, event: str, tally: IncidentView) -> dict[str, Any]:
        runtime, incident = self._runtime, tally.incident
        words = Wording(runtime, tally)
        adviser = runtime.fleet.named(incident.deployment).adviser(
            runtime.library, runtime.settings.slack.command
        )
        return {
            "event": event,
            # The time keeps keys apart when a new database counts from one again.
            "key": f"dagmedic-{incident.deployment}-{incident.id}-{incident.opened_at.timestamp():.0f}",
            "incident": incident.id,
            "deployment": incident.deployment,
            "cause": incident.cause,
            "severity": tally.severity,
            "summary": f"{words.name}: {words.trouble}",
            "subjects": tally.subjects[:MOST_SUBJECTS],
            "url": adviser.url(subject_to_open(tally)),
            "opened_at": incident.opened_at.isoformat(),
        }

    async def _tell(self, tally: IncidentView, key: str, headline: Text, *notes: Note) -> None:
        """Posts in the default channel or, with none, wherever the incident's alert went."""
        runtime = self._runtime
        alerted = sa.select(audiences.c.channel).filter_by(incident_id=tally.incident.id, mode="alert")
        async with runtime.database.transaction() as transaction:
            default = runtime.settings.channel
            for channel in {default} if default else set(await transaction.scalars(alerted)):
                message = Message(headline, notes)
                await runtime.outbox.say(transaction, f"{PAGE_JOB}/{key}", Place(channel), message)


def _next_event(tally: IncidentView, last: str | None, *, is_quiet: bool) -> str | None:
    """A pager knows nothing of an incident until it is opened, so that always comes first."""
    if last is None:
        return "open"
    if last == "resolve":
        return "open" if tally.open and not is_quiet else None
    if not tally.open:
        return "resolve"
    is_taken = tally.incident.acknowledged_by or tally.incident.snoozed_until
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
