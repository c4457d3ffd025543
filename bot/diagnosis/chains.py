"""Ties a finding to what lies behind it, in another run or another DAG."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Protocol

from bot.airflow.model import Run
from bot.core.text import Text, code, say
from bot.diagnosis.causes import unexplained
from bot.diagnosis.findings import Finding, Subject


class Follower(Protocol):
    """Lets a rule ask what holds up the thing that its own subject waits for."""

    def behind_dag(self, dag_id: str, task_ids: Collection[str] = ()) -> Finding | None: ...

    def behind_run(self, run: Run, task_ids: Collection[str] = ()) -> Finding | None: ...

    def came_from(self, run: Run, task_ids: Collection[str]) -> bool:
        """True when the chain has already passed through these tasks of that run."""


def unfollowed(dag_id: str) -> Finding:
    """The finding for a chain that could not be followed into this DAG."""
    return unexplained(
        subject=Subject(kind="dag", dag_id=dag_id),
        summary=say("not known, since the chain could not be followed further"),
        next_step=say("Ask why about `{}`.", dag_id),
        alertable=False,
    )


def is_unfollowed(finding: Finding) -> bool:
    root = finding.root or finding
    return root == unfollowed(root.subject.dag_id or "")


def chained(finding: Finding, behind: Finding | None, *via: Text, keep_fixes: bool = False) -> Finding:
    """`via` names what lies between the two, such as a pool. The fixes go to the root."""
    if behind is None:
        return finding
    root = behind.root or behind
    return replace(
        finding,
        root=root,
        log_pending=finding.log_pending or root.log_pending,
        confidence="low" if is_unfollowed(root) else finding.confidence,
        alertable=finding.alertable and not is_unfollowed(root),
        chain=(_link(finding.subject), *via, *(behind.chain or (_link(behind.subject),))),
        fixes=(*root.fixes, *finding.fixes) if keep_fixes else root.fixes,
        next_step=Text(),
        retry_reason=Text(),
    )


def with_roots(findings: Iterable[Finding]) -> list[Finding]:
    """Each finding, followed by its root; nothing twice."""
    listed: dict[tuple[str, Subject], Finding] = {}
    for finding in findings:
        for each in filter(None, (finding, finding.root)):
            listed.setdefault((each.cause, each.subject), each)
    return list(listed.values())


def _link(subject: Subject) -> Text:
    if subject.task_id:
        return say("`{}.{}`", subject.dag_id, subject.task_id)
    return code(subject.dag_id or subject.name or "Airflow")
