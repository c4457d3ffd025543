"""What a diagnosis says."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from bot.airflow import UNMAPPED
from bot.core.text import Text

Confidence = Literal["high", "medium", "low"]
RetryOutlook = Literal["helps", "futile", "unclear"]
Excerpts = Literal["masked", "exception-type", "none"]


@dataclass(frozen=True, kw_only=True)
class Subject:
    kind: Literal["task", "run", "dag", "file", "pool", "component", "deployment"]
    dag_id: str | None = None
    run_id: str | None = None
    task_id: str | None = None
    map_index: int = UNMAPPED
    try_number: int | None = None
    name: str | None = None  # of the file, pool or component


@dataclass(frozen=True)
class Resource:
    """The named thing that failed, such as a host or a table. Failures in different DAGs group on it."""

    kind: str
    name: str


@dataclass(frozen=True, kw_only=True)
class Fix:
    """A remedy and what to aim it at."""

    remedy: str
    dag_id: str | None = None
    run_id: str | None = None
    task_id: str | None = None
    map_index: int | None = None
    arguments: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class CodeChange:
    """A fix that only an edit can make. `before` and `after` are source text; `advice` is our own line."""

    file: str
    advice: str
    line: int | None = None
    before: str = ""
    after: str = ""


@dataclass(frozen=True, kw_only=True)
class Change:
    """Something that differs from the task's last success. `diff` and each text's detail quote the DAG."""

    kind: Literal["code", "connection", "variable", "pool", "version", "conf", "task"]
    summary: Text  # a clause if it is related or `after`, and otherwise an item for a list
    related: bool = False  # the evidence ties it to the failure
    after: bool = False  # it came after the failure, so it may have mended it
    undone: bool = False  # it put back what last worked
    origin: Text = field(default_factory=Text)  # completes "new since ..."
    advice: Text = field(default_factory=Text)
    diff: str = ""
    commit: str | None = None
    links: dict[str, str] = field(default_factory=dict)
    key: str | None = None  # the same for every failure that this change has caused

    def without_text(self) -> "Change":
        return replace(
            self, summary=self.summary.without_detail(), origin=self.origin.without_detail(), diff=""
        )


@dataclass(frozen=True, kw_only=True)
class Bar:
    label: str
    start: datetime
    end: datetime
    state: Literal["success", "running", "failed", "usual"]


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One cause. Log and source text is only in `excerpt`, `thing`, `found`, `change` and `quoted` spans."""

    cause: str
    subject: Subject
    confidence: Confidence
    retry: RetryOutlook
    summary: Text  # the headline, without the DAG's name: "runs overlap, and all of them are green"
    evidence: tuple[Text, ...] = ()
    retry_reason: Text = field(default_factory=Text)
    next_step: Text = field(default_factory=Text)  # when empty, the runbook's first step is shown
    excerpt: str = ""
    exception_type: str | None = None
    thing: Resource | None = None
    chain: tuple[Text, ...] = ()  # the links from what was asked about to `root`
    root: "Finding | None" = None  # the far end of the chain, which is where the fix belongs
    fixes: tuple[Fix, ...] = ()  # most useful first
    change: CodeChange | None = None
    changes: tuple[Change, ...] = ()  # related ones first
    changes_note: Text = field(default_factory=Text)  # that nothing changed, or what could not be compared
    same_error_key: str | None = None  # shared by failures with the same error, new on the same commit
    timeline: tuple[Bar, ...] = ()
    links: dict[str, str] = field(default_factory=dict)  # label to URL, such as the remote job
    facts: dict[str, str] = field(default_factory=dict)  # for the runbook; never log text
    found: dict[str, str] = field(default_factory=dict)  # for the runbook; values from the log
    since: datetime | None = None
    alertable: bool = True
    log_pending: bool = False  # a log was not final or a source did not answer: asking again may say more
    named_dags: tuple[str, ...] = ()  # every DAG that its words name, for `readers` to check

    @property
    def culprit(self) -> Change | None:
        """The change that the failure began with."""
        return next((each for each in self.changes if each.related and not each.after), None)

    def with_evidence(self, *lines: Text) -> "Finding":
        return replace(self, evidence=(*self.evidence, *lines))

    def limited_to(self, excerpts: Excerpts) -> "Finding":
        """The same finding with no more log and source text than the setting allows."""
        if excerpts == "masked":
            return self
        return replace(
            self,
            summary=self.summary.without_detail(),
            evidence=tuple(line.without_detail() for line in self.evidence if not line.quotes_a_log),
            retry_reason=self.retry_reason.without_detail(),
            next_step=Text() if self.next_step.quotes_a_log else self.next_step.without_detail(),
            found={},
            excerpt="",
            exception_type=self.exception_type if excerpts == "exception-type" else None,
            thing=None,
            root=self.root and self.root.limited_to(excerpts),
            change=self.change and replace(self.change, before="", after=""),
            changes=tuple(each.without_text() for each in self.changes),
            changes_note=self.changes_note.without_detail(),
            links={},
        )


@dataclass(frozen=True)
class Remark:
    """A note on a healthy DAG. Log text is only in `excerpt` and the detailed form of `text`."""

    text: Text
    excerpt: str = ""


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    """The first finding is the answer. With none, `all_clear` says how things stand."""

    dag_id: str | None = None
    findings: tuple[Finding, ...] = ()
    not_checked: tuple[str, ...] = ()
    all_clear: Text = field(default_factory=Text)
    remarks: tuple[Remark, ...] = ()  # shown under `all_clear`
    airflow: int | None = None  # the major version, which runbooks name settings by
    named_dags: tuple[str, ...] = ()  # every DAG that its words name, for `readers` to check

    def limited_to(self, excerpts: Excerpts) -> "Diagnosis":
        plain = tuple(Remark(each.text.without_detail()) for each in self.remarks)
        return replace(
            self,
            findings=tuple(finding.limited_to(excerpts) for finding in self.findings),
            remarks=self.remarks if excerpts == "masked" else plain,
        )
