"""A diagnosis for someone who may not read about every DAG that it names."""

from collections.abc import Collection
from dataclasses import replace
from itertools import groupby

from bot.core.text import Span, Text, join, say
from bot.diagnosis.causes import WITHHELD
from bot.diagnosis.findings import Diagnosis, Finding, Subject
from bot.diagnosis.named_dags import is_named

RESTRICTED = "a restricted DAG"

_ASK = say("Ask an operator, who may read about every DAG.")


def dags_in(*findings: Finding) -> set[str]:
    """Every DAG that the findings are about or name."""
    parts = [each for finding in findings for each in (finding, finding.root) if each]
    named = (
        (each.subject.dag_id, each.facts.get("awaited_dag"), each.facts.get("producer"), *each.named_dags)
        for each in parts
    )
    return {dag_id for dag_ids in named for dag_id in dag_ids if dag_id}


def dags_named_by(diagnosis: Diagnosis) -> set[str]:
    return dags_in(*diagnosis.findings).union(diagnosis.named_dags, filter(None, [diagnosis.dag_id]))


def withheld_finding() -> Finding:
    return Finding(
        cause=WITHHELD,
        subject=Subject(kind="dag"),
        confidence="high",
        retry="unclear",
        summary=say("something went wrong; the details are withheld"),
        next_step=_ASK,
    )


def without(diagnosis: Diagnosis, hidden: Collection[str]) -> Diagnosis:
    """Drops the findings about hidden DAGs, and removes their names from the rest."""
    if not hidden:
        return diagnosis
    asked = [each for each in diagnosis.findings if each.subject.dag_id not in hidden]
    return replace(
        diagnosis,
        findings=tuple(finding_without(each, hidden) for each in asked),
        all_clear=_unnamed(diagnosis.all_clear, hidden),
        named_dags=tuple(dag_id for dag_id in diagnosis.named_dags if dag_id not in hidden),
    )


def finding_without(finding: Finding, hidden: Collection[str]) -> Finding:
    """Keeps what it says of other DAGs, and the fact that a restricted DAG is involved."""
    if finding.subject.dag_id in hidden:
        return withheld_finding()
    if dags_in(finding).isdisjoint(hidden):
        return finding

    def is_clean(words: object) -> bool:
        return not any(is_named(dag_id, str(words)) for dag_id in hidden)

    root = finding.root and finding_without(finding.root, hidden)
    if finding.root and finding.root.subject.dag_id in hidden:
        root = replace(withheld_finding(), summary=say("it lies in {}", RESTRICTED))
    lines = [_unnamed(line, hidden) for line in finding.evidence]
    step = _unnamed(finding.next_step, hidden)
    facts = {name: value for name, value in finding.facts.items() if is_clean(value)}
    excerpt = "\n".join(filter(is_clean, finding.excerpt.splitlines()))
    if finding.facts.get("awaited_dag") in hidden:
        # What a sensor finds is about the awaited DAG's schedule and tasks, even where it has no name.
        lines, excerpt, facts, step = [], "", {}, Text() if root else _ASK
    return replace(
        finding,
        summary=_unnamed(finding.summary, hidden),
        evidence=tuple(filter(None, lines)),
        retry_reason=_unnamed(finding.retry_reason, hidden),
        next_step=step,
        excerpt=excerpt,
        thing=finding.thing if is_clean(finding.thing) else None,
        chain=tuple(link for link, _ in groupby(_unnamed(link, hidden) for link in finding.chain)),
        root=root,
        fixes=tuple(fix for fix in finding.fixes if fix.dag_id not in hidden),
        change=finding.change if is_clean(finding.change) else None,
        changes=tuple(
            each for each in finding.changes if is_clean(f"{each.summary.in_detail()} {each.diff}")
        ),
        changes_note=_unnamed(finding.changes_note, hidden),
        links={label: url for label, url in finding.links.items() if is_clean(url)},
        facts=facts,
        found={},
        named_dags=tuple(dag_id for dag_id in finding.named_dags if dag_id not in hidden),
    )


def _unnamed(text: Text, hidden: Collection[str]) -> Text:
    """Replaces each whole span that names a hidden DAG, so `payroll.load` loses its task too."""

    def shown(span: Span) -> Text | str:
        is_a_name = span.kind in ("code", "quoted", "link")
        names_one = is_a_name and any(is_named(dag_id, f"{span.value} {span.url}") for dag_id in hidden)
        return RESTRICTED if names_one else Text((span,))

    return join(map(shown, text.spans), "")
