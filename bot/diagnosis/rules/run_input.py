"""A task that failed because its run was started without a `conf` key or a logical date."""

import json
import re
from dataclasses import replace

from bot.airflow.changes import CONF_PLACEHOLDER
from bot.airflow.model import Run, TaskInstance
from bot.airflow.queries import GetDag, GetPresentSource
from bot.core.text import Text, quoted, say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding, Fix
from bot.diagnosis.naming import names, run_name, task_name
from bot.diagnosis.queries import latest_due, log_text, verdict_on

_LACKS = re.compile(
    r"(?:KeyError: |UndefinedError: (?:'[^']+' has no attribute )?)'(?P<key>[\w-]{1,60})'(?: is undefined)?$",
    re.MULTILINE,
)
_DATES = re.compile(r"logical_date|data_interval_(?:start|end)|(?:ds|ts)(?:_nodash(?:_with_tz)?)?")
_NO_DATE = re.compile(
    r"'None(?:Type)?'(?: object)? has no attribute '(?:strftime|isoformat|date|format|year)'"
)


def explain_run_input(evidence: Evidence, run: Run, task: TaskInstance, failure: Finding) -> Finding | None:
    found = _LACKS.search(failure.excerpt)
    key = found["key"] if found else ""
    if run.logical_date is None and _DATES.fullmatch(key):
        return _no_date(run, task, failure)
    if run.logical_date is None and _NO_DATE.search(failure.excerpt):
        source = _source(evidence, run.dag_id)
        if re.search(r"logical_date|data_interval_", source):
            return replace(_no_date(run, task, failure), confidence="medium")
    if not key or key in run.conf_keys:
        return None
    had_it = [each for each in evidence.items(latest_due(run.dag_id)) if key in each.conf_keys]
    reads_it = re.compile(rf"""\b(?:conf|params)(?:["']\])?(?:\[\\?["']{key}\\?["']\]|\.{key}\b)""")
    if not reads_it.search(log_text(evidence, task)):
        # Airflow 3 logs no source lines.
        may_take_conf = had_it or run.run_type in ("manual", "triggered")
        code = _source(evidence, run.dag_id) if may_take_conf else _line_at_fault(evidence, task)
        if not reads_it.search(code):
            return None
    has = say("has only {}", names(run.conf_keys)) if run.conf_keys else say("is empty")
    keys = (*run.conf_keys, key, *(had_it[0].conf_keys if had_it else ()))
    return replace(
        _lacking(failure, task, say("its run was started without a `conf` key that it needs")),
        evidence=(
            say("The task reads {}, and the run's `conf` {}.", quoted(key), has),
            *(say("It was given in {}.", run_name(each)) for each in had_it[:1]),
        ),
        next_step=say("Give the key a default in the DAG's `params`: a scheduled run has no `conf`.")
        if run.run_type == "scheduled"
        else say("Trigger a new run with that key in its `conf`."),
        fixes=(_trigger(run, keys),),
    )


def _line_at_fault(evidence: Evidence, task: TaskInstance) -> str:
    verdict, dag = verdict_on(evidence, task), evidence.get(GetDag(task.dag_id))
    frame = verdict.frame if verdict else None
    if not (frame and dag and frame.file.endswith(dag.file)) or frame.source:
        return ""
    return "".join(_source(evidence, task.dag_id).split("\n")[frame.line - 1 : frame.line])


def _source(evidence: Evidence, dag_id: str) -> str:
    """The search for what changed has read it already, beside the log."""
    dag = evidence.get(GetDag(dag_id))
    return (dag and evidence.get(GetPresentSource(dag_id, dag.file_token))) or ""


def _no_date(run: Run, task: TaskInstance, failure: Finding) -> Finding:
    finding = replace(
        _lacking(failure, task, say("it needs a logical date, and its run has none")),
        evidence=(say("Such a run has no `ds`, `logical_date` or data interval."),),
        next_step=say("Trigger a new run with a logical date."),
        fixes=(_trigger(run, run.conf_keys),),
        exception_type=None,  # templates and functions raise different ones, which would be two incidents
    )
    if run.run_type == "asset":
        step = say(
            "Use `dag_run.run_after` in `{}`: a run that an asset starts never has a logical date.",
            task.task_id,
        )
        return replace(finding, next_step=step)
    return finding


def _lacking(failure: Finding, task: TaskInstance, why: Text) -> Finding:
    return replace(
        failure,
        cause="run-input-missing",
        confidence="high",
        retry="futile",
        retry_reason=say("A retry keeps the run's `conf` and date."),
        summary=say("{} failed: {}", task_name(task), why),
        thing=None,
        facts={},
    )


def _trigger(run: Run, keys: tuple[str, ...]) -> Fix:
    """A run that dagmedic starts always has a logical date."""
    arguments = {"conf": json.dumps(dict.fromkeys(keys, CONF_PLACEHOLDER))} if keys else {}
    return Fix(remedy="trigger", dag_id=run.dag_id, arguments=arguments)
