"""The warnings in previews. Each function returns none where its risk does not apply."""

import re
from collections.abc import Sequence
from functools import partial

from bot.airflow.model import Run, TaskInstance
from bot.airflow.queries import ListRuns, ListTasks
from bot.core.text import Text, counted, say
from bot.diagnosis.findings import Fix
from bot.diagnosis.graph import with_downstream
from bot.diagnosis.naming import on_host
from bot.diagnosis.outcomes.outcome import Outcome
from bot.diagnosis.outcomes.runs import data_order
from bot.diagnosis.rules.child_runs import MOST_CHILDREN_FOLLOWED, child_run
from bot.diagnosis.rules.ids import ZOMBIE
from bot.evidence.answers import side_by_side
from bot.fixes.context import FixContext
from bot.fixes.runs import task_name, task_names

# Operators that start work elsewhere, which outlives the task that watches it.
_REMOTE = re.compile(
    "Airbyte|Athena|AzureContainer|Batch|Beam|BigQuery|CloudRun|DataFactory|Databricks|Dataflow|Dataform|"
    "Dataproc|DbtCloud|Docker|Ecs|Emr|Fivetran|Glue|Livy|Pod|Redshift|SageMaker|Snowflake|Spark|SSH|StepFunction"
)
DOES_NOT_PARSE = say("The DAG's file does not parse now, so nothing will run until it does.")


def remote_jobs(tasks: Sequence[TaskInstance]) -> list[Text]:
    if remote := [task for task in tasks if task.try_number and _REMOTE.search(task.operator)]:
        template = "The remote job of {} ({}) may still be running. Stop it there, or it may run twice."
        return [say(template, task_names(remote), remote[0].operator)]
    return []


async def of_the_failure(context: FixContext, failed: Sequence[TaskInstance]) -> list[Text]:
    """The risks of a retry, going by the cause in the first task's log."""
    if again := await triggers_again(context, failed):
        failed = [task for task in failed if not task.triggers_a_run]
    return [*again, *(await _of_the_cause(context, failed) if failed else ())]


async def _of_the_cause(context: FixContext, failed: Sequence[TaskInstance]) -> list[Text]:
    name = task_name(failed[0])
    finding = await context.cause_of(failed[0])
    if finding is None:
        return [say("I could not read why `{}` failed, so check that it has really stopped.", name)]
    risks = remote_jobs(failed) if context.has_trait(finding.cause, "ends-abruptly") else []
    if finding.cause == ZOMBIE:
        host = on_host(failed[0])
        risks.append(
            say("`{}` was a zombie. Its process may still be running{}, beside the new one.", name, host)
        )
    if finding.retry == "futile":
        risks.append(
            say("`{}` will probably fail again, unless its cause (`{}`) has been fixed.", name, finding.cause)
        )
    return risks


async def child_runs(context: FixContext, tasks: Sequence[TaskInstance]) -> list[tuple[TaskInstance, Run]]:
    """The runs of other DAGs that these tasks triggered."""
    triggers = [task for task in tasks if task.triggers_a_run][:MOST_CHILDREN_FOLLOWED]
    if not triggers:
        return []
    found = await context.diagnose(
        lambda seen: side_by_side(partial(child_run, seen, task) for task in triggers)
    )
    return [(task, run) for task, run in zip(triggers, found or (), strict=False) if run]


async def triggers_again(context: FixContext, tasks: Sequence[TaskInstance]) -> list[Text]:
    """Warns that the other DAG runs twice. It is not named, as the person may not be allowed to see it."""
    states = {"success": "has succeeded", "failed": "failed"}
    template = (
        "The run that `{}` triggered {}. This triggers that DAG again, so all of its work runs a second time."
    )
    return [
        say(template, task_name(task), states.get(run.state, "is still under way"))
        for task, run in await child_runs(context, tasks)
    ]


def already_dealt_with(outcome: Outcome, failed: Sequence[TaskInstance]) -> list[Text]:
    """What the DAG itself has done about these failures."""
    graph, risks = outcome.graph, []
    for name in dict.fromkeys(task.task_id for task in failed):
        if other := outcome.covered_by.get(name):
            risks.append(say("`{}` stands in for `{}`, so a retry may load the data twice.", other, name))
        cleaners = [
            each
            for each in graph.in_order(graph.after(name))
            if graph.role(each) == "teardown" and outcome.states[each] == "success"
        ]
        if cleaners and graph.is_work(name) and not graph.setups_for(name):
            template = "`{}` cleans up after a failure. If `{}` needs what it removes, clear the whole run."
            risks.append(say(template, cleaners[0], name))
    return risks[:2]


async def out_of_order(context: FixContext, run: Run) -> list[Text]:
    others = await context.items(ListRuns(dag_id=run.dag_id, states=("success", "running"), limit=100))
    later = [other for other in others if data_order(other) > data_order(run)]
    template = (
        "This runs out of order, after {}{}. A DAG that keeps a checkpoint or overwrites a table "
        "may skip rows, or replace new data with old."
    )
    at_least = "at least " if len(later) == 100 else ""
    return [say(template, at_least, counted(len(later), "later run"))] if later else []


async def will_not_start(context: FixContext, fix: Fix) -> list[Text]:
    dag = await context.dag(fix)
    if dag.fails_to_parse:
        return [DOES_NOT_PARSE]
    return [say("The DAG is paused, so nothing will run until it is unpaused.")] if dag.is_paused else []


async def downstream_of(context: FixContext, dag_id: str, task_ids: set[str]) -> set[str]:
    graph = {task.task_id: task for task in await context.try_read(ListTasks(dag_id)) or ()}
    return with_downstream(graph, task_ids) - task_ids


async def left_stale(context: FixContext, run: Run, again: Sequence[TaskInstance]) -> list[Text]:
    if not (downstream := await downstream_of(context, run.dag_id, {task.task_id for task in again})):
        return []
    done = [task for task in await context.tasks(run, "success") if task.task_id in downstream]
    return [say("Downstream, {} already ran and will not run again.", task_names(done))] if done else []
