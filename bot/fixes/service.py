"""What the rest of the bot may ask about fixes, and the commands and buttons that lead to them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

from bot.access.rights import Rights
from bot.airflow.queries import GetServer, Unreadable
from bot.airflow.writer import Writer
from bot.chat.commands.audit import answer_audit
from bot.chat.router import Command, Router
from bot.core.blocks import Button
from bot.core.errors import UserError
from bot.core.ports import Conversation
from bot.deployments.fleet import Deployment
from bot.diagnosis.findings import Fix
from bot.fixes import own_failures, parsing, pauses, store
from bot.fixes.action import FixAction
from bot.fixes.actions import ACTIONS
from bot.fixes.backfill.again import RetryFailed
from bot.fixes.backfill.procedure import BACKFILL, Backfill
from bot.fixes.backfill.progress import RETRY_FAILED
from bot.fixes.batch import STEER, Batch
from bot.fixes.bulk.procedure import BULK_RETRY, Bulk, RunSource
from bot.fixes.buttons import ASK, LONGEST_VALUE, Request, fix_button, request_in
from bot.fixes.context import FixContexts
from bot.fixes.executor import Driver
from bot.fixes.journal import Journal, Listener
from bot.fixes.procedure import Procedure
from bot.fixes.single import Single
from bot.fixes.steps import Stepper
from bot.fixes.workflow import CONFIRM, Path
from bot.runtime import Runtime
from bot.store.database import Transaction


class FixService:
    def __init__(self, runtime: Runtime, writers: Mapping[str, Writer]) -> None:
        self._runtime = runtime
        self._sites = FixContexts(runtime, writers)
        self._rights = Rights(runtime)
        self._journal = Journal(runtime)
        stepper = Stepper(self._sites, self._journal)
        parts = (self._sites, self._rights, self._journal, stepper)
        self._bulk = Bulk(*parts)
        self._procedures: dict[str, Procedure] = {
            **dict.fromkeys(ACTIONS, Single(*parts)),
            BULK_RETRY: self._bulk,
            BACKFILL: Backfill(*parts),
            RETRY_FAILED: RetryFailed(*parts),
        }
        self._driver = Driver(self._journal, stepper, self._procedures)
        self._path = Path(self._journal, self._driver, self._procedures)

    def install(self, router: Router) -> None:
        self._driver.install()
        pauses.install(self._sites)
        router.add_action(ASK, self._clicked)
        router.add_action(CONFIRM, self._path.confirm)
        router.add_action(STEER, self._steered)
        for name, example, purpose in (
            *((remedy.id, remedy.example, remedy.purpose) for remedy in ACTIONS.values()),
            (BACKFILL, parsing.BACKFILL_EXAMPLE, "fill a range of dates, a few runs at a time"),
        ):
            handler = partial(self._typed, name)
            router.add_command(Command(name, handler, "Fix", example, purpose, opens_form=True))
        audit = partial(answer_audit, self._sites, self._rights)
        router.add_command(Command("audit", audit, "Fix", "[my_dag]", "who changed what, and how it ended"))

    async def buttons(self, deployment: Deployment, fixes: Sequence[Fix]) -> tuple[Button, ...]:
        """For the fixes that are switched on, that this Airflow can do, and that the login may make."""
        found: list[Button] = []
        for fix in fixes:
            remedy = ACTIONS.get(fix.remedy)
            if remedy is None or not await self._is_offered(deployment, remedy, fix):
                continue
            twins = sum(button.action.split(":")[1] == remedy.id for button in found)
            button = fix_button(remedy.label, deployment.name, fix, str(twins or ""))
            if len(button.value) <= LONGEST_VALUE and all(button.value != each.value for each in found):
                found.append(button)
        return tuple(found)

    def offer_runs_from(self, source: RunSource) -> None:
        """`source` gives the runs that are still owed, for a key of `bulk_retry_button`."""
        self._bulk.source = source

    def on_progress(self, listener: Listener) -> None:
        """`listener` is called in the transaction that starts, steers or ends an order."""
        self._journal.listeners.append(listener)

    def bulk_retry_button(self, key: str) -> Button:
        """Show it only where `buttons` offers the retry of one of its runs."""
        button = fix_button("Retry runs", "", Fix(remedy=BULK_RETRY, arguments={"key": key}))
        return replace(button, action=f"{ASK}:retry:all")

    async def require_reader(self, user: str, deployment: Deployment, dag_id: str | None) -> None:
        await self._rights.require_reader(user, self._sites.look_at(deployment.name), dag_id)

    async def hidden_from(self, user: str, deployment: Deployment, dag_ids: Iterable[str]) -> set[str]:
        """Those that `require_reader` refuses, or cannot decide on."""
        hidden = set()
        for dag_id in dag_ids:
            try:
                await self.require_reader(user, deployment, dag_id)
            except UserError:
                hidden.add(dag_id)
        return hidden

    async def readable_by(
        self, user: str, deployment: Deployment
    ) -> Callable[[str | None, tuple[str, ...] | None], bool]:
        return await self._rights.readable_by(user, deployment.name)

    async def is_operator(self, user: str) -> bool:
        return await self._rights.is_operator(user)

    async def is_own_doing(
        self,
        deployment: str,
        dag_id: str,
        run_id: str,
        happened_at: datetime | None = None,
        task_id: str | None = None,
    ) -> bool:
        """Whether a fix caused this failure by stopping the task."""
        failed = Fix(remedy="", dag_id=dag_id, run_id=run_id, task_id=task_id)
        async with self._runtime.database.transaction() as transaction:
            return await own_failures.explains(
                transaction, deployment, failed, happened_at or self._runtime.clock()
            )

    async def paused_by_bot(self) -> list[pauses.PausedDag]:
        """Oldest first. One that was unpaused in Airflow stays listed for up to five minutes."""
        async with self._runtime.database.transaction() as transaction:
            found = await pauses.paused_dags(transaction)
        return [each for each in found if self._runtime.fleet.find(each.deployment)]

    async def prune(self, transaction: Transaction, before: datetime) -> None:
        await store.prune(transaction, before)

    async def _is_offered(self, deployment: Deployment, remedy: FixAction, fix: Fix) -> bool:
        if self._rights.why_off(remedy.id):
            return False
        try:
            server = await deployment.reader.read(GetServer())
        except UserError:
            return True  # by the time of the click, Airflow may be back
        if not (isinstance(server, Unreadable) or remedy.is_possible(server.capabilities)):
            return False
        verdicts = await self._sites.writers[deployment.name].rights(fix.dag_id)
        return verdicts[remedy.right] != "denied"

    async def _clicked(self, conversation: Conversation) -> None:
        request = request_in(conversation.value)

        async def as_it_is() -> Request:
            return request

        await self._path.ask(conversation, request, as_it_is)

    async def _typed(self, remedy: str, conversation: Conversation) -> None:
        understand = partial(parsing.understand, self._sites, remedy, conversation.value)
        await self._path.ask(conversation, parsing.first_guess(remedy, conversation.value), understand)

    async def _steered(self, conversation: Conversation) -> None:
        verb, _, token = conversation.value.partition(" ")
        loaded = await self._journal.load(token)
        batch = loaded and self._procedures[loaded[0].fix.remedy]
        if not (loaded and isinstance(batch, Batch)):
            raise UserError("That is no longer stored, so there is nothing to steer.")
        await batch.steer(conversation, *loaded, verb)
