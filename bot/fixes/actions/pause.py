"""Pause a DAG, with a reason and a reminder."""

from bot.airflow.model import ACTIVE_RUN_STATES
from bot.airflow.queries import ListRuns
from bot.airflow.writer import Writer
from bot.core.blocks import Choice, TextInput
from bot.core.errors import UserError
from bot.core.text import Text, counted, say
from bot.diagnosis.findings import Fix
from bot.fixes.action import FixAction, Plan, Verdict
from bot.fixes.context import FixContext, NotApplicableError
from bot.fixes.model import Step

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
    is_instant = True

    async def plan(self, site: FixContext, fix: Fix) -> Plan:
        if (await site.dag(fix)).is_paused:
            raise NotApplicableError(f"{site.name(fix.dag_id)} is already paused.")
        return Plan(
            what=site.name(fix.dag_id),
            changes=(say("No new runs or tasks will start. Tasks that are running will finish."),),
            basis={},
            inputs=(
                TextInput(
                    "reason", "Reason", fix.arguments.get("reason", "")[:LONGEST_REASON], optional=True
                ),
                Choice("remind", "Remind us if it is still paused", _REMINDERS, initial=("4h",)),
            ),
        )

    async def risks(self, site: FixContext, fix: Fix) -> list[Text]:
        risks = [say("Whatever waits for this DAG's data waits too.")]
        if active := await active_runs(site, fix):
            together = ", and they all resume together" if active > 1 else ""
            risks.insert(
                0, say("{} in flight will stall until it is unpaused{}.", counted(active, "run"), together)
            )
        return risks

    def accept(self, fix: Fix) -> None:
        if len(fix.arguments.get("reason", "")) > LONGEST_REASON:
            raise UserError(f"Keep the reason within {LONGEST_REASON} characters.")

    async def send(self, writer: Writer, step: Step) -> None:
        await writer.set_paused(step.fix.dag_id or "", True)

    async def has_landed(self, site: FixContext, step: Step) -> bool:
        return (await site.dag(step.fix)).is_paused

    async def verify(self, site: FixContext, step: Step) -> Verdict:
        if not await self.has_landed(site, step):
            return Verdict(
                "failed", say("Airflow accepted, but the DAG is not paused. Something unpaused it again.")
            )
        reason, remind = step.fix.arguments.get("reason"), step.fix.arguments.get("remind", "never")
        reminder = f" I will remind you {_REMINDERS[remind].lower()}." if remind != "never" else ""
        return Verdict("worked", say("It is paused{}.{}", f": “{reason}”" if reason else "", reminder))


async def active_runs(site: FixContext, fix: Fix) -> int:
    query = ListRuns(dag_id=fix.dag_id, states=ACTIVE_RUN_STATES, limit=1)
    return (await site.read(query, f"the runs of {site.name(fix.dag_id)}")).total
