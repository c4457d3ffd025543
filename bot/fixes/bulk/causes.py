"""Why a run fails now, and whether its own code has ruled out a retry."""

from bot.airflow.model import TaskInstance
from bot.core.errors import UserError
from bot.diagnosis.findings import Finding, Fix
from bot.diagnosis.graph import one_per_task
from bot.fixes import runs
from bot.fixes.context import FixContext, NotApplicableError

_TASKS_DIAGNOSED = 5  # of one run
# These end a task's retries with no policy.
_FINAL_ERRORS = (None, "AirflowSensorTimeout", "AirflowTaskTerminated")


class NotYetKnownError(UserError):
    """A log that decides it cannot be read just now."""


class OtherCauseError(NotApplicableError):
    """Waiting does not help with how the run fails now."""


async def failed_in(context: FixContext, fix: Fix) -> list[TaskInstance]:
    """One instance of each failed task."""
    return one_per_task(await runs.chosen_tasks(context, fix, await context.run(fix), "failed"))


async def causes_of(context: FixContext, fix: Fix) -> list[str]:
    """Refuses a run in which the DAG's own code decided against a retry."""
    causes = []
    for task in (await failed_in(context, fix))[:_TASKS_DIAGNOSED]:
        name, finding = f"{runs.task_name(task)} in {context.name(fix.dag_id)}", await context.cause_of(task)
        if finding is None or (finding.log_pending and finding.confidence == "low"):
            raise NotYetKnownError(f"I cannot read why {name} failed. Try again in a minute.")
        if await _was_denied_retries(context, task, finding):
            raise OtherCauseError(
                f"The retry policy or the code of {name} ended its retries, and I never overrule that."
            )
        causes.append(finding.cause)
    return causes


async def _was_denied_retries(context: FixContext, task: TaskInstance, finding: Finding) -> bool:
    """A policy that gives no reason logs nothing, and shows only in the retries that are left."""
    if finding.facts.get("retry_policy") or finding.exception_type == "AirflowFailException":
        return True
    has_retries_left = task.try_number <= task.max_tries and finding.exception_type not in _FINAL_ERRORS
    return has_retries_left and (await context.release()).since(3, 3)
