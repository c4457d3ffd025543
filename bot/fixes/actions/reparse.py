"""Have a DAG's file parsed ahead of its turn."""

from datetime import datetime, timedelta

from bot.airflow.model import Capabilities
from bot.airflow.queries import ListBrokenFiles
from bot.airflow.writer import Writer
from bot.core.text import Text, say
from bot.diagnosis.findings import Fix
from bot.fixes.action import FixAction, Plan, StepResult
from bot.fixes.context import FixContext, NotApplicableError
from bot.fixes.model import Step

PATIENCE = timedelta(minutes=5)


class Reparse(FixAction):
    id = "reparse"
    label = "Reparse file"
    verb = "reparse {}"
    did = "asked for a new parse of {}"
    example = "my_dag"
    purpose = "parse a DAG's file now"
    right = "reparse"
    is_visible_at_once = False
    acts_on = "dag"
    takes = "nothing"

    def is_possible(self, capabilities: Capabilities) -> bool:
        return capabilities.reparse

    async def plan(self, context: FixContext, fix: Fix) -> Plan:
        dag = await context.dag(fix)
        if not dag.file_token:
            raise NotApplicableError(f"Airflow gives no handle on the file of {context.name(fix.dag_id)}.")
        last = await _last_attempt(context, fix)
        return Plan(
            what=context.name(fix.dag_id),
            changes=(say("`{}` goes to the front of the parser's queue. No run is started.", dag.file),),
            basis={"file": dag.file},
            before={"attempt": last and last.isoformat(), "file_token": dag.file_token},
        )

    async def risks(self, context: FixContext, fix: Fix) -> list[Text]:
        return [say("The file's top-level code runs, and any edit takes effect for every DAG in it.")]

    async def send(self, writer: Writer, step: Step) -> None:
        await writer.reparse(step.before["file_token"])

    async def is_applied(self, context: FixContext, step: Step) -> bool:
        last, before = await _last_attempt(context, step.fix), step.before["attempt"]
        return last is not None and (before is None or last > datetime.fromisoformat(before))

    async def verify(self, context: FixContext, step: Step) -> StepResult:
        if await self.is_applied(context, step):
            dag = await context.dag(step.fix)
            if dag.fails_to_parse:
                return StepResult("failed", say("The file was parsed again, and still fails to import."))
            return StepResult("worked", say("The file was parsed again, with no error."))
        if step.sent_at and context.now - step.sent_at > PATIENCE:
            template = (
                "No parse has finished in {}. The file may time out or be gone, or the parser may be down."
            )
            return StepResult("failed", say(template, PATIENCE))
        return StepResult("applied", say("I will report how it ends."))


async def _last_attempt(context: FixContext, fix: Fix) -> datetime | None:
    """When the file was last parsed. A parse that fails moves only its import error's time."""
    dag = await context.dag(fix)
    broken = await context.items(ListBrokenFiles()) if dag.has_import_errors else ()
    errors = [each for each in broken if (each.file, each.bundle) == (dag.file, dag.bundle)]
    return max(filter(None, (dag.last_parsed, *(error.last_seen for error in errors))), default=None)
