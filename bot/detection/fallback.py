"""Findings that say only what happened, for when no cause has been worked out."""

from collections.abc import Callable
from datetime import datetime

from bot.airflow.model import BrokenFile, Run, TaskInstance
from bot.airflow.queries import LoginError
from bot.core.errors import UserError
from bot.core.text import Text, say
from bot.diagnosis.findings import Finding, Fix, Subject

NOT_READ = "so many tasks failed at once that I read only a sample of the logs"
OWN_FAULT = "my diagnosis failed; my own log has the reason"


def failure(failed: TaskInstance | Run, why_plain: str) -> Finding:
    if isinstance(failed, TaskInstance):
        summary = say("`{}` failed", failed.task_id)
        subject = Subject(
            kind="task",
            dag_id=failed.dag_id,
            run_id=failed.run_id,
            task_id=failed.task_id,
            map_index=failed.map_index,
            try_number=failed.try_number,
        )
    else:
        summary = say("a run failed")
        subject = Subject(kind="run", dag_id=failed.dag_id, run_id=failed.run_id)
    return Finding(
        cause="unknown",
        subject=subject,
        confidence="low",
        retry="unclear",
        summary=summary,
        evidence=(say("The run is `{}`. I name no cause, because {}.", failed.run_id, why_plain),),
        fixes=(Fix(remedy="retry", dag_id=failed.dag_id, run_id=failed.run_id),),
        since=failed.end,
    )


def unstored(finding: Finding) -> Finding:
    """Keeps none of the words of a finding that could not be stored, since they may be the reason."""
    task_id = finding.subject.task_id
    return Finding(
        cause="unknown",
        subject=finding.subject,
        confidence="low",
        retry="unclear",
        summary=say("something went wrong with `{}`", task_id) if task_id else say("something went wrong"),
        evidence=(
            say("I name no cause, because I could not store my diagnosis; my own log has the reason."),
        ),
        alertable=finding.alertable,
    )


def broken_file(broken: BrokenFile, why_plain: str) -> Finding:
    return Finding(
        cause="import-error",
        subject=Subject(kind="file", name=broken.file),
        confidence="high",
        retry="futile",
        summary=say("it fails to import"),
        evidence=(say("I show no error, because {}.", why_plain),),
    )


def unreachable(since: datetime, error: UserError, mask: Callable[[str], str]) -> Finding:
    is_login = isinstance(error, LoginError)
    return Finding(
        cause="airflow-unreachable",
        subject=Subject(kind="deployment"),
        confidence="high",
        retry="futile",
        summary=say("it refuses my login" if is_login else "its API cannot be read"),
        evidence=(
            say("{}", mask(str(error))),
            say("Every poll has failed since {}. I catch up on what I miss once it answers.", since),
        ),
        next_step=say("Mend the login, and check it with `dagmedic doctor`.") if is_login else Text(),
        since=since,
    )
