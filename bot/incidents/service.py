"""What the rest of the bot may ask about incidents, and the commands and jobs that they bring."""

from datetime import datetime, timedelta
from functools import partial

import sqlalchemy as sa

from bot.access.incidents import Access
from bot.chat.cards import Cards
from bot.chat.commands.alert_buttons import Actions
from bot.chat.commands.incidents import IncidentsCommand
from bot.chat.commands.mute import MuteCommands
from bot.chat.router import Command, Router
from bot.detection.callbacks import FailureHint, Signals
from bot.detection.dag_scan import SWEEP_JOB, DagScan
from bot.detection.evaluator import LOOK_JOB, Evaluator
from bot.detection.poll import POLL_JOB, Poll, watched
from bot.detection.recovery import Recovery
from bot.detection.removed import forget_removed
from bot.detection.tables import suspects, watches
from bot.detection.triage import Triage
from bot.fixes.bulk.procedure import OwedRun
from bot.fixes.service import FixService
from bot.incidents.lifecycle import Ledger
from bot.incidents.tables import feedback, incidents, mutes, occurrences, profiles
from bot.incidents.view import is_unfinished, tally_by_reference
from bot.notify.digest import Digest
from bot.notify.fix_updates import FixNews
from bot.notify.heartbeat import HEARTBEAT_JOB, beat
from bot.notify.messages import OPEN_PRIVATELY, AlertMessages
from bot.notify.notifier import Notifier
from bot.notify.reminders import Reminders
from bot.notify.rerouting import Rerouting
from bot.notify.startup_summary import StartupSummary
from bot.notify.webhooks import Webhooks
from bot.runtime import Runtime
from bot.store.database import Transaction, upsert

SUSPECTS_KEPT = timedelta(days=2)


class Incidents:
    def __init__(self, runtime: Runtime, remedies: FixService, cards: Cards) -> None:
        self._runtime = runtime
        notifier, access = Notifier(runtime), Access(runtime, remedies)
        ledger = Ledger(runtime, notifier)
        self._signals = Signals(runtime, ledger)
        self._actions = Actions(runtime, ledger, notifier, access)
        self._quiet = MuteCommands(runtime, ledger, notifier, access)
        self._handover = IncidentsCommand(runtime, remedies, AlertMessages(runtime, remedies, cards), access)
        self._digest = Digest(runtime, remedies)
        # Each of these registers the job that it does.
        Poll(runtime, ledger, self._signals)
        DagScan(runtime)
        Evaluator(runtime, ledger)
        Triage(runtime, ledger, remedies)
        Recovery(runtime, ledger)
        Reminders(runtime, notifier)
        Rerouting(runtime, notifier)
        StartupSummary(runtime)
        Webhooks(runtime)
        runtime.jobs.register(HEARTBEAT_JOB, partial(beat, runtime))
        remedies.offer_runs_from(self._runs_to_retry)
        remedies.on_progress(FixNews(runtime).schedule)

    def install(self, router: Router) -> None:
        self._actions.install(router)
        router.add_action(OPEN_PRIVATELY, self._handover.command)
        for name, handler, example, purpose in (
            ("incidents", self._handover.command, "", "what is open, owed, left paused or muted"),
            ("mute", self._quiet.mute, "sales_* 2h upgrade", "no alerts about these DAGs for a while"),
            ("unmute", self._quiet.unmute, "sales_*", "end a mute early"),
        ):
            router.add_command(Command(name, handler, "Alerts", example, purpose))

    async def start(self) -> None:
        runtime = self._runtime
        fresh = {"started_at": runtime.clock(), "sweep_offset": 0, "swept_once": False}
        async with runtime.database.transaction() as transaction:
            for deployment in watched(runtime):
                insert = upsert(transaction, watches).values(deployment=deployment.name, **fresh)
                await transaction.execute(insert.on_conflict_do_nothing())
                for job in (SWEEP_JOB, POLL_JOB, LOOK_JOB):
                    await runtime.jobs.schedule(transaction, job, deployment.name)
            await self._digest.start(transaction)
            if runtime.settings.alerts.heartbeat_url:
                await runtime.jobs.schedule(transaction, HEARTBEAT_JOB, "all")

    async def report(self, signal: FailureHint) -> None:
        await self._signals.report(signal)

    async def poll_lag(self) -> dict[str, timedelta]:
        """The time since each watched deployment's last complete poll."""
        query = watches.select().where(
            watches.c.deployment.in_([each.name for each in watched(self._runtime)])
        )
        async with self._runtime.database.transaction() as transaction:
            rows = await transaction.execute(query)
        return {row.deployment: self._runtime.clock() - (row.polled_at or row.started_at) for row in rows}

    async def prune(self, transaction: Transaction, before: datetime) -> None:
        """An incident stays for as long as it is open, owes a run, or holds a condition that lasts."""
        lasting = sa.select(occurrences.c.incident_id).where(
            occurrences.c.scope.is_not(None), occurrences.c.incident_id.is_not(None)
        )
        lately = self._runtime.clock() - SUSPECTS_KEPT
        for statement in (
            incidents.delete().where(
                incidents.c.closed_at < before, ~is_unfinished(), incidents.c.id.not_in(lasting)
            ),
            occurrences.delete()
            .filter_by(incident_id=None, scope=None)
            .where(occurrences.c.filed_at < before),
            feedback.delete().where(feedback.c.created_at < before),
            mutes.delete().where(mutes.c.until < before),
            profiles.delete().where(profiles.c.read_at < before),
            suspects.delete().filter_by(wanted=False).where(suspects.c.looked_at < lately),
        ):
            await transaction.execute(statement)
        await forget_removed(self._runtime, transaction, before)

    async def _runs_to_retry(self, reference: str) -> list[OwedRun]:
        async with self._runtime.database.transaction() as transaction:
            tally = await tally_by_reference(transaction, reference)
        if tally is None:
            return []
        runs: dict[tuple[str, str], OwedRun] = {}
        for line in sorted(tally.in_state("open", "owed"), key=lambda line: line.basis != "read"):
            if line.kind == "failure":
                run = OwedRun(
                    tally.incident.deployment, line.dag_id, line.run_id, line.basis != "read", line.cause
                )
                runs.setdefault((line.dag_id, line.run_id), run)
        return list(runs.values())
