"""A DAG, or a part of one, that can never run as it is written."""

from collections.abc import Iterator
from itertools import islice

from bot.airflow.queries import ListAssetEvents, ListPools, ListTaskInstances, ListTasks
from bot.core.text import Text, say
from bot.diagnosis.asset_conditions import in_words, leaves, resolved, unmet
from bot.diagnosis.history import due_time
from bot.diagnosis.naming import names
from bot.diagnosis.outcomes.roles import TaskGraph
from bot.diagnosis.outcomes.skips import Accident, accidents_in, skips_in
from bot.diagnosis.outcomes.trigger_rules import played_out
from bot.diagnosis.queries import active_runs, latest_due
from bot.diagnosis.rules.calendar import schedule_ended
from bot.diagnosis.rules.ids import SKIPPED_JOIN
from bot.diagnosis.rules.skipped_run import better_trigger_rule
from bot.reports.check.model import CheckedDag, Risk

_NEVER_RUNS = "never-runs"
_MOST_PATHS = 20
_MOST_BRANCHES = 10
_MOST_ASSETS = 5


def never_scheduled(checked: CheckedDag) -> Risk | None:
    evidence, dag = checked.evidence, checked.dag
    if evidence.get(ListTasks(dag.dag_id)) == ():
        return _never(
            say("it has no tasks"),
            say("Each run will be green, and do nothing."),
            say("Create the tasks inside the DAG's `with` block, and call each `@task` function."),
        )
    for name, limit in (("max_active_runs", dag.max_active_runs), ("max_active_tasks", dag.max_active_tasks)):
        if limit == 0:
            return _never(say("it can never run"), say("Its `{}` is 0.", name), say("Set it to 1 or more."))
    # At its limit of runs, Airflow may name no next one.
    if (
        dag.schedule.kind not in ("cron", "interval")
        or due_time(dag)
        or evidence.total(active_runs(dag.dag_id))
    ):
        return None
    start, end = checked.details.start_date, checked.details.end_date
    reason = schedule_ended(evidence, dag, checked.details)
    if start and end and end < start:
        reason = say("Its `end_date`, {}, is before its `start_date`, {}.", end, start)
    return _never(
        say("its schedule holds no {}run", "further " if evidence.total(latest_due(dag.dag_id)) else ""),
        reason or say("Airflow plans no run for `{}`.", dag.schedule.summary),
        say("Check `schedule`, `start_date` and `end_date`, in `default_args` too."),
    )


def assets_never_updated(checked: CheckedDag) -> Risk | None:
    evidence, written = checked.evidence, checked.details.assets
    if written is None or checked.dag.schedule.kind != "assets":
        return None
    condition, assets = resolved(evidence, checked.dag.dag_id, written)
    uris = {str(each.uri) for each in leaves(condition)}
    unproduced = [assets[uri] for uri in sorted(uris & assets.keys()) if not assets[uri].producers]
    updates = {each.uri: ListAssetEvents(each.asset_id, limit=1) for each in unproduced[:_MOST_ASSETS]}
    evidence.need(*updates.values())
    orphans = {uri for uri, query in updates.items() if (page := evidence.get(query)) and not page.total}
    if (left := unmet(condition, uris - orphans)) is None:
        return None
    return _never(
        say("it waits for an asset that nothing updates"),
        say("It needs {}, which no task here has as an outlet, and which has had no update.", in_words(left)),
        say("Unless it is updated from outside Airflow, check its spelling and its producer's `outlets`."),
    )


def pool_without_slots(checked: CheckedDag) -> Risk | None:
    graph = checked.graph
    tasks = [
        task
        for name, task in graph.tasks.items()
        if task.pool != "default_pool" and graph.role(name) != "marker"
    ]
    pools = checked.evidence.get(ListPools()) if tasks else None
    slots = {pool.name: pool.slots for pool in pools or ()}
    pool = next((task.pool for task in tasks if pools and not slots.get(task.pool)), None)
    if pool is None:
        return None
    return _never(
        say("{} can never start", names(task.task_id for task in tasks if task.pool == pool)),
        say("The pool `{}` {}.", pool, "has no slots" if pool in slots else "does not exist"),
        say("Give it slots." if pool in slots else "Create the pool, or correct `pool=`."),
    )


def skipped_join(checked: CheckedDag) -> Risk | None:
    """Plays each path of each branch through the trigger rules, so it needs no run to have happened."""
    graph = checked.graph
    for accident, is_always in islice(_accidents(graph), _MOST_BRANCHES):
        join, origin = accident.join, accident.skip.origin
        green = ListTaskInstances(dag_id=checked.dag.dag_id, task_id=join, states=("success",), limit=1)
        # A branch may choose several paths at once.
        if is_always and accident.skip.reason == "branch" and checked.evidence.total(green):
            continue
        if accident.skip.reason == "not-needed":
            why = say("`{}` runs only when the task before it does not succeed", origin)
        elif is_always:
            why = say("`{}` skips the paths that it does not choose", origin)
        else:
            why = say("`{}` can pass over `{}`", origin, accident.skipped_parent)
        lost = names(accident.lost)
        return Risk(
            cause=SKIPPED_JOIN,
            summary=say("{} can never run", lost)
            if is_always
            else say("{} will be skipped on one path", lost),
            evidence=(
                say(
                    "`{}` has `trigger_rule={}`, so one skipped task before it skips it too, and {}.",
                    *(join, graph.tasks[join].trigger_rule, why),
                ),
                say("The run is green even so."),
            ),
            next_step=say('Set `trigger_rule="{}"` on `{}`.', better_trigger_rule(accident), join),
        )
    return None


def _accidents(graph: TaskGraph) -> Iterator[tuple[Accident, bool]]:
    """Each join that is skipped by accident, and whether no path lets it run."""
    yield from ((each, True) for each in _play(graph, {})[1] if each.skip.reason == "not-needed")
    branches = [name for name in graph.order if graph.role(name) == "branch"]
    for branch in branches[:_MOST_BRANCHES]:
        children, plays = graph.children[branch], []
        for chosen in children[:_MOST_PATHS]:
            # Airflow spares the tasks that follow the chosen one.
            passed_over = set(children) - {chosen} - graph.after(chosen)
            plays.append(_play(graph, dict.fromkeys(passed_over, "skipped")))
        found = {each.join: each for _, its in plays for each in its if each.skip.origin == branch}
        for join, accident in found.items():
            is_always = all(states[join] == "skipped" for states, _ in plays)
            if is_always or accident.green_parent == branch:
                yield accident, is_always


def _play(graph: TaskGraph, known: dict[str, str]) -> tuple[dict[str, str], list[Accident]]:
    states = played_out(graph, known)
    return states, list(accidents_in(graph, states, skips_in(graph, states, (), ())))


def _never(summary: Text, evidence: Text, next_step: Text) -> Risk:
    return Risk(cause=_NEVER_RUNS, summary=summary, evidence=(evidence,), next_step=next_step)
