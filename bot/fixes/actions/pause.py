"""Pause a DAG, with a reason and a reminder."""

from dataclasses import replace

from bot.airflow.writer import Writer
from bot.core.blocks import Choice, TextInput
from bot.core.errors import UserError
from bot.core.text import Text, counted, say
from bot.diagnosis.findings import Fix
from bot.fixes import pauses
from bot.fixes.action import FixAction, Plan, StepResult
from bot.fixes.context import FixContext, NotApplicableError
from bot.fixes.model import FixRequest, Step, TargetedFix
from bot.fixes.parsing import CommandLine, values_in
from bot.fixes.store import FixStore
from bot.settings.fields import parse_duration
from bot.store.database import Transaction

LONGEST_REASON = 300
_REMINDERS = {"1h": "In 1 hour", "4h": "In 4 hours", "1d": "In 1 day", "7d": "In 1 week", "never": "Never"}


class Pause(FixAction):
    id = "pause"
    label = "Pause DAG"
    verb = "pause {}"
    did = "paused {}"
    example = "my_dag [reason]"
    purpose = "pause a DAG, with a reminder"
    right = "pause"
    acts_on = "dag"
    takes = "reason"
    is_instant = True

    @classmethod
    async def parse(cls, line: CommandLine) -> TargetedFix:
        context, fix = await line.dag()
        reason = " ".join(values_in(line.rest[:1]) + line.rest[1:])
        return context.target(replace(fix, arguments={"reason": line.mask(reason)}))

    async def plan(self, context: FixContext, fix: Fix) -> Plan:
        if (await context.dag(fix)).is_paused:
            raise NotApplicableError(f"{context.name(fix.dag_id)} is already paused.")
        return Plan(
            what=context.name(fix.dag_id),
            changes=(say("No new runs or tasks will start. Tasks that are running will finish."),),
            basis={},
            inputs=(
                TextInput(
                    "reason", "Reason", fix.arguments.get("reason", "")[:LONGEST_REASON], optional=True
                ),
                Choice("remind", "Remind us if it is still paused", _REMINDERS, initial=("4h",)),
            ),
        )

    async def risks(self, context: FixContext, fix: Fix) -> list[Text]:
        risks = [say("Whatever waits for this DAG's data waits too.")]
        if active := await context.count_active_runs(fix):
            together = ", and they all resume together" if active > 1 else ""
            risks.insert(
                0, say("{} in flight will stall until it is unpaused{}.", counted(active, "run"), together)
            )
        return risks

    def validate(self, fix: Fix) -> None:
        if len(fix.arguments.get("reason", "")) > LONGEST_REASON:
            raise UserError(f"Keep the reason within {LONGEST_REASON} characters.")

    async def send(self, writer: Writer, step: Step) -> None:
        await writer.set_paused(step.fix.dag_id or "", True)

    async def is_applied(self, context: FixContext, step: Step) -> bool:
        return (await context.dag(step.fix)).is_paused

    async def verify(self, context: FixContext, step: Step) -> StepResult:
        if not await self.is_applied(context, step):
            return StepResult(
                "failed", say("Airflow accepted, but the DAG is not paused. Something unpaused it again.")
            )
        reason, remind = step.fix.arguments.get("reason"), step.fix.arguments.get("remind", "never")
        reminder = f" I will remind you {_REMINDERS[remind].lower()}." if remind != "never" else ""
        return StepResult("worked", say("It is paused{}.{}", f": “{reason}”" if reason else "", reminder))

    async def after_success(
        self, store: FixStore, transaction: Transaction, request: FixRequest, fix: Fix
    ) -> None:
        now, remind = store.clock(), fix.arguments.get("remind", "never")
        pause = pauses.PausedDag(
            deployment=request.deployment,
            dag_id=fix.dag_id or "",
            by=request.confirmed_by or "",
            since=now,
            reason=fix.arguments.get("reason", ""),
            place=request.place,
            remind_at=None if remind == "never" else now + parse_duration(remind),
        )
        await pauses.track(store, transaction, pause)
