"""Compares the DAGs, tags, owners, tasks and assets that the settings name with those that Airflow has."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence

from bot.airflow.model import Dag
from bot.airflow.queries import GetDag, ListDags, ListTasks
from bot.core.errors import UserError
from bot.deployments.fleet import Deployment, Fleet
from bot.evidence.query import Unreadable
from bot.questions.sources import sources_of
from bot.runbooks import Library
from bot.settings.fields import any_matches
from bot.settings.model import Settings
from bot.settings.review import Problem, no_such, rules_of, unmatched

MOST_DAGS = 50_000
MOST_TASK_LISTS = 20  # for one rule

Listed = list[tuple[Deployment, Dag]]


async def review_names(settings: Settings, fleet: Fleet, library: Library) -> list[Problem]:
    alerts = settings.alerts
    lists = {
        "alerts.critical_dags": alerts.critical_dags,
        "alerts.latest_run_is_enough": alerts.latest_run_is_enough,
    }
    lists |= {f"{note.text.file}, dags": note.dags for note in library.notes}
    problems = [problem async for problem in _check_aliases(settings, fleet)]
    if not (any(lists.values()) or alerts.critical_tags or alerts.critical_owners or any(rules_of(settings))):
        return problems
    answers = await asyncio.gather(*map(_dags_of, fleet.deployments))
    complete = {
        each.name: dags for each, dags in zip(fleet.deployments, answers, strict=True) if dags is not None
    }
    if unread := [name for name in settings.deployments if name not in complete]:
        message = f"those for {', '.join(unread)} were not checked, because its DAGs could not all be listed."
        problems.append(Problem("Names in the settings", message, is_error=False))
    else:
        ids = {dag.dag_id for dags in complete.values() for _, dag in dags}
        problems += [
            problem for key, patterns in lists.items() for problem in unmatched(key, patterns, "DAG", ids)
        ]
        every = [dag for dags in complete.values() for _, dag in dags]
        tags, owners = {t for dag in every for t in dag.tags}, {o for dag in every for o in dag.owners}
        problems += unmatched("alerts.critical_tags", alerts.critical_tags, "tag", tags)
        problems += unmatched("alerts.critical_owners", alerts.critical_owners, "owner", owners)
    for key, rule in rules_of(settings):
        deployments = settings.deployments_among(getattr(rule, "deployments", ()))
        if deployments and all(name in complete for name in deployments):
            listed = [each for name in deployments for each in complete[name]]
            problems += _check_dags(key, rule, [dag for _, dag in listed])
            problems += await _check_tasks(key, rule, listed)
    return problems


async def _dags_of(deployment: Deployment) -> Listed | None:
    """None unless every DAG was listed, because a name may be in the part that was not."""
    try:
        page = await deployment.reader.read(ListDags(limit=MOST_DAGS))
    except UserError:
        return None
    if isinstance(page, Unreadable) or page.truncated:
        return None
    return [(deployment, dag) for dag in page.items]


def _check_dags(key: str, rule: object, dags: Sequence[Dag]) -> Iterator[Problem]:
    ids = {dag.dag_id for dag in dags}
    if (dag_id := getattr(rule, "dag", None)) and dag_id not in ids:
        yield Problem(f"{key}.dag", no_such("DAG", dag_id, ids))
    elif dag_id and all(dag.is_stale for dag in dags if dag.dag_id == dag_id):
        yield Problem(f"{key}.dag", f"no file defines {dag_id!r} any more, so it cannot meet its deadline.")
    problems = [
        problem
        for name, noun, known in (
            ("dags", "DAG", ids),
            ("tags", "tag", {tag for dag in dags for tag in dag.tags}),
            ("owners", "owner", {owner for dag in dags for owner in dag.owners}),
        )
        for problem in unmatched(f"{key}.{name}", getattr(rule, name, ()), noun, known)
    ]
    yield from problems
    if dags and not problems and not any(_covers(rule, dag) for dag in dags):
        yield Problem(key, "every key of a rule must match, and no DAG matches them all.")


def _covers(rule: object, dag: Dag) -> bool:
    return all(
        not getattr(rule, name, ()) or any_matches(values, getattr(rule, name))
        for name, values in (("dags", (dag.dag_id,)), ("tags", dag.tags), ("owners", dag.owners))
    )


async def _check_tasks(key: str, rule: object, listed: Listed) -> list[Problem]:
    patterns = getattr(rule, "tasks", ("*",))
    covered = [(each, dag) for each, dag in listed if _covers(rule, dag) and not dag.is_stale]
    if patterns in ((), ("*",)) or not covered:
        return []
    if len(covered) <= MOST_TASK_LISTS:
        reads = (each.reader.read(ListTasks(dag.dag_id)) for each, dag in covered)
        lists = [
            each for each in await asyncio.gather(*reads, return_exceptions=True) if isinstance(each, tuple)
        ]
        if len(lists) == len(covered):
            return list(
                unmatched(f"{key}.tasks", patterns, "task", {t.task_id for each in lists for t in each})
            )
    return [Problem(f"{key}.tasks", "not checked against the tasks of its DAGs.", is_error=False)]


async def _check_aliases(settings: Settings, fleet: Fleet) -> AsyncIterator[Problem]:
    for alias in settings.reports.aliases:
        key = f"reports.aliases.{alias}"
        try:
            _, sources = await sources_of(fleet, settings.reports, alias)
            for source in sources:
                if source.dag_id and not source.asset:
                    answer = await source.deployment.reader.read(GetDag(source.dag_id))
                    if isinstance(answer, Unreadable) and answer.reason == "missing":
                        yield Problem(key, no_such("DAG or asset", source.dag_id, ()))
        except UserError as error:
            yield Problem(key, str(error))
