"""Wrong diagnoses that people reported, each with the evidence that led to it."""

import json
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from bot.core.clock import Clock
from bot.core.errors import UserError
from bot.core.masking import Masker
from bot.deployments.fleet import Fleet
from bot.diagnosis.recording import from_json, to_json
from bot.diagnosis.why import why
from bot.incidents.alert import stored_finding
from bot.incidents.tables import Feedback, Incident, feedback, occurrences
from bot.runbooks import Library
from bot.settings.model import Settings
from bot.store.database import Database, Transaction, upsert
from bot.store.schema import fetch

OTHER_CAUSE = "other"


@dataclass(frozen=True)
class FeedbackStore:
    settings: Settings
    clock: Clock
    database: Database
    fleet: Fleet
    library: Library
    masker: Masker

    async def add(self, incident: Incident, author: str, right_cause: str, note: str) -> None:
        """A second report by the same person replaces their first."""
        report = {"created_at": self.clock(), "right_cause": right_cause, "note": self.masker.mask(note)}
        # The incident's evidence is that of its first occurrence.
        first = sa.select(occurrences.c.finding).filter_by(incident_id=incident.id).order_by(occurrences.c.id)
        recording = incident.evidence and await self._completed(incident)
        async with self.database.transaction() as transaction:
            insert = upsert(transaction, feedback).values(
                incident_id=incident.id,
                deployment=incident.deployment,
                author=author,
                finding=await transaction.scalar(first.limit(1)),
                evidence=recording,
                **report,
            )
            await transaction.execute(
                insert.on_conflict_do_update(index_elements=["incident_id", "author"], set_=report)
            )

    async def _completed(self, incident: Incident) -> Any:
        """An alert reads less than `why` does. The rest is read now, so that the recording replays."""
        question, seen = from_json(json.dumps(incident.evidence), self.library)
        try:
            _, whole = await self.fleet.named(incident.deployment).examine(
                lambda evidence: why(
                    replace(evidence, now=seen.now), question.dag_id, question.run_id, question.task_id
                ),
                known=seen.answers,
            )
        except UserError:
            return incident.evidence
        whole = replace(whole, now=seen.now)
        return json.loads(to_json(question, whole, self.masker.mask, self.settings.excerpts))


async def exported_feedback(transaction: Transaction, settings: Settings) -> list[dict[str, Any]]:
    """Today's masks and `excerpts` apply, even if they were laxer when it was stored."""
    masker = Masker(settings.mask, settings.secrets())
    library = Library.load(settings.runbooks)
    rows = await fetch(transaction, Feedback, feedback.select().order_by(feedback.c.id))
    return [_exported(row, masker, settings, library) for row in rows]


def _exported(row: Feedback, masker: Masker, settings: Settings, library: Library) -> dict[str, Any]:
    finding = stored_finding.validate_python(row.finding).limited_to(settings.excerpts)
    recording = None
    if row.evidence:
        question, evidence = from_json(json.dumps(row.evidence), library)
        recording = json.loads(to_json(question, evidence, masker.mask, settings.excerpts))
    return {
        "id": row.id,
        "incident": row.incident_id,
        "deployment": row.deployment,
        "author": row.author,
        "at": row.created_at.isoformat(),
        "subject": finding.subject.dag_id or finding.subject.name,
        "said": finding.cause,
        "confidence": finding.confidence,
        "summary": masker.mask(str(finding.summary)),
        "excerpt": masker.mask(finding.excerpt),
        "right_cause": row.right_cause,
        "note": masker.mask(row.note),
        "recording": recording,
    }
