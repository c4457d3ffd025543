"""Puts the parts of fixes together, and makes the buttons that offer them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.access.readers import ReadAccess
from bot.airflow.queries import GetServer
from bot.airflow.writer import Writer
from bot.core.blocks import Button
from bot.core.clock import Clock
from bot.core.errors import UserError
from bot.core.masking import Masker
from bot.core.ports import Directory
from bot.deployments.fleet import Deployment, Fleet
from bot.diagnosis.findings import Finding, Fix
from bot.evidence.query import Unreadable
from bot.fixes.action import FixAction
from bot.fixes.actions import ACTIONS
from bot.fixes.actions.retry import Retry
from bot.fixes.audit import AuditLog
from bot.fixes.backfill.procedure import Backfill
from bot.fixes.backfill.progress import RETRY_FAILED
from bot.fixes.backfill.retry_failed import RetryFailed
from bot.fixes.bulk.procedure import BULK_RETRY, BulkRetry, RunSource
from bot.fixes.bulk.retry_later import RetryLater
from bot.fixes.buttons import LONGEST_VALUE, PREVIEW, fix_button
from bot.fixes.context import FixContexts
from bot.fixes.executor import FixExecutor
from bot.fixes.pauses import PauseWatcher
from bot.fixes.rights import FixRights
from bot.fixes.single import Single
from bot.fixes.store import FixStore, Listener
from bot.fixes.workflow import FixWorkflow
from bot.settings.model import Settings
from bot.store.database import Database
from bot.store.jobs import Jobs
from bot.store.outbox import Outbox


class FixService:
    """`workflow` and `audit` are for front ends. `executor` and `pauses` have the job handlers."""

    def __init__(
        self,
        *,
        settings: Settings,
        clock: Clock,
        database: Database,
        jobs: Jobs,
        outbox: Outbox,
        directory: Directory,
        fleet: Fleet,
        masker: Masker,
        writers: Mapping[str, Writer],
        failed_runs: RunSource | None = None,
        on_progress: Listener | None = None,
    ) -> None:
        access = ReadAccess(settings, directory)
        rights = FixRights(settings.fixes, settings.operators, access)
        self._rights, self._writers = rights, writers
        contexts, command = FixContexts(fleet, writers, settings.fixes), settings.slack.command
        self.store = FixStore(database, jobs, outbox, clock, on_progress)
        self.executor = executor = FixExecutor(self.store, contexts, directory)
        executor.procedures.update(
            {
                **{name: Single(executor, rights, each, masker.mask) for name, each in ACTIONS.items()},
                Backfill.id: Backfill(executor, rights, command),
                RETRY_FAILED: RetryFailed(executor, rights),
                BULK_RETRY: BulkRetry(executor, rights, failed_runs),
                RetryLater.id: RetryLater(executor, rights, failed_runs),
            }
        )
        self.workflow = FixWorkflow(self.store, contexts, executor.procedures, masker.mask, command)
        self.audit = AuditLog(database, fleet, access)
        self.pauses = PauseWatcher(self.store, contexts)

    async def buttons(self, deployment: Deployment, fixes: Sequence[Fix]) -> tuple[Button, ...]:
        """Buttons for the fixes that are switched on, that this Airflow has, and that the login may make."""
        found: list[Button] = []
        for fix in fixes:
            action = ACTIONS.get(fix.remedy)
            if action is None or not await self._is_offered(deployment, action, fix):
                continue
            # Slack wants each action id once in a message.
            repeats = sum(button.action.split(":")[1] == action.id for button in found)
            button = fix_button(action.label, deployment.name, fix, str(repeats or ""))
            if len(button.value) <= LONGEST_VALUE and all(button.value != each.value for each in found):
                found.append(button)
        return tuple(found)

    def bulk_retry_button(self, key: str) -> Button:
        """Retries the `failed_runs` of `key`. Show it only where `buttons` offers to retry one of them."""
        button = fix_button(BulkRetry.label, "", Fix(remedy=BULK_RETRY, arguments={"key": key}))
        return replace(button, action=f"{PREVIEW}:retry:all")

    async def later_buttons(self, deployment: Deployment, finding: Finding, key: str = "") -> list[Button]:
        """Retry later, where waiting can help: for the `failed_runs` of `key`, or else the finding's run."""
        root, retry = finding.root or finding, ACTIONS[Retry.id]
        fix = next((each for each in finding.fixes or root.fixes if each.remedy == retry.id), None)
        can_help = (
            RetryLater.id in deployment.rule_config.causes.get(root.cause).fixes and root.retry != "futile"
        )
        if (
            not (fix and can_help)
            or root.facts.get("retry_policy")
            or self._rights.why_off(RetryLater.permission)
        ):
            return []
        if not await self._is_offered(deployment, retry, fix):
            return []
        wanted = (
            Fix(remedy=RetryLater.id, arguments={"key": key}) if key else replace(fix, remedy=RetryLater.id)
        )
        return [fix_button(RetryLater.label, "" if key else deployment.name, wanted)]

    async def _is_offered(self, deployment: Deployment, action: FixAction, fix: Fix) -> bool:
        if self._rights.why_off((action.id,)):
            return False
        try:
            server = await deployment.reader.read(GetServer())
        except UserError:
            return True  # by the time of the click, Airflow may be back
        if not (isinstance(server, Unreadable) or action.is_possible(server.capabilities)):
            return False
        return (await self._writers[deployment.name].rights(fix.dag_id))[action.right] != "denied"
