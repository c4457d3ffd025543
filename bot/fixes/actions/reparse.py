"""Have a DAG's file parsed ahead of its turn."""

from datetime import datetime, timedelta

from bot.airflow.model import Capabilities
from bot.airflow.queries import ListBrokenFiles
from bot.airflow.writer import Writer
from bot.core.text import Text, say
from bot.diagnosis.findings import Fix
from bot.fixes.action import FixAction, Plan, Verdict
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
    shows_at_once = False
    acts_on = "dag"

    def is_possible(self, capabilities: Capabilities) -> bool:
        return capabilities.reparse

    async def plan(self, site: FixContext, fix: Fix) -> Plan:
        dag = await site.dag(fix)
        if not dag.file_token:
            raise NotApplicableError(f"Airflow gives no handle on the file of {site.name(fix.dag_id)}.")
        last = await _last_attempt(site, fix)
        return Plan(
            what=site.name(fix.dag_id),
            changes=(say("`{}` goes to the front of the parser's queue. No run is started.", dag.file),),
            basis={"file": dag.file},
            before={"attempt": last and last.isoformat(), "file_token": dag.file_token},
        )

    async def risks(self, site: FixContext, fix: Fix) -> list[Text]:
        return [say("The file's top-level code runs, and any edit takes effect for every DAG in it.")]

    async def send(self, writer: Writer, step: Step) -> None:
        await writer.reparse(step.before["file_token"])

    async def has_landed(self, site: FixContext, step: Step) -> bool:
        last, before = await _last_attempt(site, step.fix), step.before["attempt"]
        return last is not None and (before is None or last > datetime.fromisoformat(before))

    async def verify(self, site: FixContext, step: Step) -> Verdict:
        if await self.has_landed(site, step):
            dag = await site.dag(step.fix)
            if dag.has_import_errors or dag.is_stale:
                return Verdict("failed", say("The file was parsed again, and still fails to import."))
            return Verdict("worked", say("The file was parsed again, with no error."))
        if step.sent_at and site.now - step.sent_at > PATIENCE:
            template = (
                "No parse has finished in {}. The file may time out or be gone, or the parser may be down."
            )
            return Verdict("failed", say(template, PATIENCE))
        return Verdict("applied", say("I will report how it ends."))


async def _last_attempt(site: FixContext, fix: Fix) -> datetime | None:
    """A parse that fails moves only its import error's time."""
    dag = await site.dag(fix)
    broken = await site.glance(ListBrokenFiles()) if dag.has_import_errors else None
    errors = [
        each
        for each in (broken.items if broken else ())
        if (each.file, each.bundle) == (dag.file, dag.bundle)
    ]
    return max(filter(None, (dag.last_parsed, *(error.last_seen for error in errors))), default=None)
