"""Turns findings into messages, with the runbook filled in for their deployment and DAG."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bot.advice import layout
from bot.advice.markdown import text_of
from bot.airflow.links import Links
from bot.core.blocks import Message, Note, Paragraph
from bot.core.text import Text, link, say
from bot.diagnosis.findings import Diagnosis, Finding, Subject
from bot.diagnosis.rules.ids import AWAITING_APPROVAL, DAG_NOT_FOUND
from bot.runbooks import FilledRunbook, Library, RunbookContext

MOST_OTHER_FINDINGS = 4


@dataclass(frozen=True)
class Adviser:
    """`context` holds what is the same for every finding. Without `links` there is no Airflow to point at."""

    library: Library
    context: RunbookContext
    links: Links | None = None
    qualify: Callable[[str], str] = str

    @property
    def deployment(self) -> str | None:
        return self.context.deployment

    def severity(self, finding: Finding) -> str:
        return self.library.get(finding.cause).severity

    def runbook(self, finding: Finding) -> FilledRunbook:
        """The runbook of the finding's root cause, since that is where to act."""
        root = finding.root or finding
        subject = root.subject
        file = subject.name if subject.kind == "file" else root.change and root.change.file
        context = replace(
            self.context,
            dag_id=subject.dag_id,
            task_id=subject.task_id,
            run_id=subject.run_id,
            file=file or root.facts.get("file"),
            airflow=self.links.major if self.links else self.context.airflow,
            url=self.page_of(finding),
            exception_type=root.exception_type,
            thing=root.thing,
            facts=root.facts,
            found=root.found,
        )
        return self.library.render(root.cause, context)

    def next_step(self, finding: Finding) -> Text:
        root = finding.root or finding
        own = finding.next_step.in_detail() or root.next_step.in_detail()
        return own or text_of(self.runbook(finding).next_step)

    def page_of(self, finding: Finding, instead: Subject | None = None) -> str | None:
        """The page in Airflow on which to act on it."""
        root = finding.root or finding
        at = instead or root.subject
        if root.cause == AWAITING_APPROVAL and self.links and at.dag_id and at.run_id and at.task_id:
            return self.links.required_action(at.dag_id, at.run_id, at.task_id, at.map_index)
        return self.url(at)

    def url(self, subject: Subject) -> str | None:
        if self.links is None:
            return None
        if subject.kind == "pool":
            return self.links.pools()
        if subject.dag_id and subject.run_id and subject.task_id:
            return self.links.task(
                subject.dag_id, subject.run_id, subject.task_id, subject.map_index, subject.try_number
            )
        if subject.dag_id and subject.run_id:
            return self.links.run(subject.dag_id, subject.run_id)
        if subject.dag_id:
            return self.links.dag(subject.dag_id)
        return self.links.import_errors() if subject.kind == "file" else self.links.home()

    def card(self, finding: Finding, not_checked: Sequence[str] = (), asked: str | None = None) -> Message:
        """The short answer. `asked` is the DAG in question, which the finding may not be about."""
        name = self.qualify(asked or finding.subject.dag_id or finding.subject.name or "Airflow")
        cause = self.library.get((finding.root or finding).cause)
        if "data-is-there" in (own := self.library.get(finding.cause)).traits:
            cause = own
        blocks = layout.finding_blocks(finding, cause, self.runbook(finding), self.next_step(finding))
        return Message(
            layout.headline(
                finding, self.severity(finding), name if self.links or finding.subject.dag_id else None
            ),
            (*blocks, *layout.not_checked_note(not_checked)),
        )

    def answer(self, diagnosis: Diagnosis) -> Message:
        gaps = layout.not_checked_note(diagnosis.not_checked)
        if not diagnosis.findings:
            name = f"{self.qualify(diagnosis.dag_id)}: " if diagnosis.dag_id else ""
            headline = say("{} *{}*{}", layout.ALL_CLEAR, name, diagnosis.all_clear)
            return Message(headline, (*layout.remark_blocks(diagnosis.remarks), *gaps))
        card = self.card(diagnosis.findings[0], asked=diagnosis.dag_id)
        others = layout.also_found(other_findings(diagnosis), diagnosis.dag_id)
        return replace(card, blocks=(*card.blocks, *others, *gaps))

    def full_answer(self, diagnosis: Diagnosis) -> Message:
        """The answer and its whole runbook, for a front end that has no buttons."""
        answer = self.answer(diagnosis)
        if not diagnosis.findings:
            return answer
        finding = diagnosis.findings[0]
        runbook = replace(self.runbook(finding), notes=(), links=())  # the answer has shown these
        url = None if finding.cause == DAG_NOT_FOUND else self.page_of(finding)
        return replace(
            answer,
            blocks=(
                *answer.blocks,
                *([Note(link(url, url))] if url else []),
                Paragraph(say("── *Runbook: {}* ({}) ──", runbook.title, runbook.cause)),
                *layout.runbook_blocks(runbook),
            ),
        )


def other_findings(diagnosis: Diagnosis) -> list[Finding]:
    """Those that the first finding's card does not already show."""
    shown = [
        (each.cause, each.subject) for first in diagnosis.findings[:1] for each in (first, first.root) if each
    ]
    return [each for each in diagnosis.findings if (each.cause, each.subject) not in shown][
        :MOST_OTHER_FINDINGS
    ]
