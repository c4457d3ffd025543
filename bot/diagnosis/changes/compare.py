"""Reads what a failure is compared with, and lists every change."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

from bot.airflow.model import Run, TaskInstance
from bot.airflow.queries import (
    GetConf,
    GetDag,
    GetDetails,
    GetFields,
    GetPresentSource,
    GetRun,
    GetServer,
    GetSource,
    ListEdits,
    ListProviders,
)
from bot.core.text import Text, join, say
from bot.diagnosis.changes import code, settings
from bot.diagnosis.changes.case import Attempt, Case, Suspect
from bot.diagnosis.changes.copies import (
    VERSIONS,
    Copy,
    ListCopies,
    at_failure,
    at_success,
    copy_of,
    digest_of,
    file_of,
    with_present,
)
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Change, Finding
from bot.diagnosis.graph import with_upstream
from bot.diagnosis.logs.things import only_connection
from bot.diagnosis.queries import latest_due, log_text, tasks_of, verdict_on
from bot.evidence.answers import side_by_side
from bot.evidence.query import Query

MOST_OF_A_KIND = 10


@dataclass(frozen=True)
class Comparison:
    changes: tuple[Change, ...] = ()
    unseen: Text = Text()  # noqa: RUF009 - frozen
    saw_the_code: bool = False
    first_commit: str | None = None  # the commit of the first failure, if the last success had another


def need_for_changes(evidence: Evidence, failed: TaskInstance) -> None:
    """Asks in the log's wave. The task's history is not read yet, so the last green run is used instead."""
    if not evidence.rule_config.finds_changes:
        return
    evidence.need(GetDag(failed.dag_id), latest_due(failed.dag_id))
    if (dag := evidence.get(GetDag(failed.dag_id))) is None:
        return
    queries: list[Query[Any]] = [
        GetPresentSource(dag.dag_id, dag.file_token),
        ListCopies(file_of(dag)),
        _edits(evidence, failed),
    ]
    began = failed.start or failed.end or evidence.now
    runs = evidence.items(latest_due(failed.dag_id))
    greens = {run.start: run for run in runs if run.state == "success" and run.start and run.start < began}
    if greens:
        queries += _inputs(evidence, replace(failed, run_id=greens[max(greens)].run_id), failed)
    evidence.need(*queries)


def compare(
    evidence: Evidence,
    finding: Finding,
    tasks: tuple[TaskInstance | None, TaskInstance, TaskInstance],
    suspects: tuple[Suspect, ...],
) -> Comparison:
    """`tasks` are the last success, the first failure after it, and the failure in question."""
    green, first, failed = tasks
    green = green and replace(green, map_index=failed.map_index)
    dag, details = evidence.get(GetDag(failed.dag_id)), evidence.get(GetDetails(failed.dag_id))
    if dag is None:
        return Comparison()
    source = evidence.get(GetPresentSource(dag.dag_id, dag.file_token))
    present = copy_of(source, evidence.now, dag) if source and not dag.has_import_errors else None
    versions = (green.version if green else None, failed.version, details.version if details else None)
    steps: list[Callable[[], object]] = [
        *(partial(_run, evidence, task) for task in tasks if task),
        lambda: evidence.need(_edits(evidence, failed, green)),
        lambda: evidence.need(*(_inputs(evidence, green, failed) if green else ())),
        lambda: evidence.need(*(() if _kept(evidence, file_of(dag)) else _versions(dag.dag_id, *versions))),
    ]
    side_by_side(steps)
    case = Case(
        dag=dag,
        now=evidence.now,
        failed=_attempt(evidence, failed),
        first=_attempt(evidence, first),
        green=_attempt(evidence, green) if green else None,
        finding=finding,
        verdict=verdict_on(evidence, failed),
        suspects=suspects,
        upstream=frozenset(with_upstream(tasks_of(evidence, dag.dag_id), [failed.task_id])),
    )
    kept = _kept(evidence, file_of(dag))
    copies = with_present(kept, present)
    texts = code.texts_for(case, copies, copies[-1] if present else None)
    if not kept:
        texts = _from_versions(evidence, case, texts, versions)
    return _compared(evidence, case, texts, details.bundle_url if details else None)


def _compared(evidence: Evidence, case: Case, texts: code.Texts, tree_url: str | None) -> Comparison:
    failed, green = case.failed.task, case.green
    used = only_connection(log_text(evidence, failed))
    edits = evidence.get(_edits(evidence, failed, green.task if green else None))
    fields = (evidence.get(_fields(failed)) if green else None) or {}
    found = [
        code.before_failure(case, texts, tree_url) if green else None,
        code.after_failure(case, texts, tree_url),
        *settings.of_edits(case, edits.items if edits else (), code.own_code(case, texts), fields, used),
    ]
    if green is None:
        return Comparison(_capped(found))
    found += settings.of_fields(case, evidence.get(_fields(green.task)) or {}, fields)
    confs = [evidence.get(query) for query in _confs(evidence, green.task, failed)]
    if confs and confs[0] is not None and confs[1] is not None:
        found += settings.of_conf(case, confs[0], confs[1])
    found += _of_versions(evidence, case)
    is_same_commit = bool(green.commit) and green.commit == case.failed.commit
    saw_the_code = is_same_commit or bool(texts.green and texts.failed)
    unseen = [] if is_same_commit else [code.unseen_file(case)]
    if not saw_the_code and not any(each and each.kind == "code" and not each.after for each in found):
        unseen = [say("I have no copies of `{}` to compare.", case.file_name)]
    if edits is None or edits.truncated:
        unseen.append(say("I could not read {} edits to connections.", "all the" if edits else "the"))
    is_new = green.commit and case.first.commit != green.commit
    return Comparison(_capped(found), join(unseen, " "), saw_the_code, case.first.commit if is_new else None)


def versions_text(airflow: str, providers: dict[str, str]) -> str:
    packages = {settings.AIRFLOW_PACKAGE: airflow, **providers}
    return "\n".join(f"{name}=={version}" for name, version in sorted(packages.items()))


def _of_versions(evidence: Evidence, case: Case) -> list[Change]:
    assert case.green
    if (server := evidence.get(GetServer())) is None:
        return []
    present = copy_of(versions_text(server.version, evidence.get(ListProviders()) or {}), case.now)
    copies, failed_at = with_present(_kept(evidence, VERSIONS), present), case.first.began(case.now)
    old = at_success(copies, case.green.began(case.now), None, failed_at)
    # They are read only now and then, so an upgrade shows first in a copy from after the failure.
    candidates = at_failure(copies, failed_at, None)
    new = next((each for each in candidates if each.last_seen >= failed_at), None)
    return (
        list(settings.of_versions(case, old.text, new.text)) if old and new and old.text and new.text else []
    )


def _from_versions(
    evidence: Evidence, case: Case, texts: code.Texts, versions: tuple[int | None, int | None, int | None]
) -> code.Texts:
    """Airflow 3 keeps the last text of each version. An edit inside a task makes no new one."""
    green, failed, latest = versions
    queries = {each.version: each for each in _versions(case.dag.dag_id, *versions)}

    def copy(version: int | None) -> Copy | None:
        text = evidence.get(queries[version]) if version in queries else None
        return copy_of(text, case.now) if text else None

    ran = copy(failed) or (texts.present if failed == latest and green in queries else None)
    if ran is None or not code.fits(case, ran):
        return texts
    return replace(texts, green=copy(green) if green != failed else None, failed=ran)


def _versions(dag_id: str, green: int | None, failed: int | None, latest: int | None) -> list[GetSource]:
    pairs = ((green, failed), (failed, latest))
    return [GetSource(dag_id, old) for old, new in pairs if old and new and old < new]


def _kept(evidence: Evidence, file: str) -> tuple[Copy, ...]:
    """An empty copy only records that the file could not be read."""
    return tuple(each for each in evidence.get(ListCopies(file)) or () if each.digest != digest_of(""))


def _edits(evidence: Evidence, failed: TaskInstance, green: TaskInstance | None = None) -> ListEdits:
    """From the green run before the last, in case the task did not run in the last."""
    began: datetime = failed.start or failed.end or evidence.now
    runs = [run for run in evidence.items(latest_due(failed.dag_id)) if run.start and run.start < began]
    greens = sorted(run.start for run in runs if run.start and run.state == "success")
    starts = greens[-2:] or [run.start for run in runs if run.start]
    starts += [green.start] if green and green.start else []
    return ListEdits(min(starts, default=began))


def _inputs(evidence: Evidence, green: TaskInstance, failed: TaskInstance) -> list[Query[Any]]:
    versions = ListCopies(VERSIONS), ListProviders()
    return [_fields(green), _fields(failed), *_confs(evidence, green, failed), *versions]


def _fields(task: TaskInstance) -> GetFields:
    return GetFields(task.dag_id, task.run_id, task.task_id, task.map_index)


def _confs(evidence: Evidence, *tasks: TaskInstance) -> list[GetConf]:
    """Scheduled runs have none."""
    runs = evidence.items(latest_due(tasks[0].dag_id))
    scheduled = {run.run_id for run in runs if run.run_type == "scheduled"}
    if all(task.run_id in scheduled for task in tasks):
        return []
    return [GetConf(task.dag_id, task.run_id) for task in tasks]


def _run(evidence: Evidence, task: TaskInstance) -> Run | None:
    listed = (run for run in evidence.items(latest_due(task.dag_id)) if run.run_id == task.run_id)
    return next(listed, None) or evidence.get(GetRun(task.dag_id, task.run_id))


def _attempt(evidence: Evidence, task: TaskInstance) -> Attempt:
    run = _run(evidence, task)
    return Attempt(task, run.bundle_version if run else None)


def _capped(found: Sequence[Change | None]) -> tuple[Change, ...]:
    """Related ones first. An import of a thousand variables must not fill the answer or the store."""
    kept: list[Change] = []
    for change in sorted(filter(None, found), key=lambda each: not each.related):
        if sum(each.kind == change.kind for each in kept) < MOST_OF_A_KIND:
            kept.append(change)
    return tuple(kept)
