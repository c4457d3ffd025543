"""Wrong diagnoses that people reported, each with the evidence that led to it."""

import json
from dataclasses import replace
from typing import Any

from bot.core.errors import UserError
from bot.core.masking import Masker
from bot.diagnosis.recording import from_json, to_json
from bot.diagnosis.why import why
from bot.incidents.alert import stored_finding
from bot.incidents.tables import Row, feedback, occurrences
from bot.incidents.view import IncidentView
from bot.runtime import Runtime
from bot.settings.model import Settings
from bot.store.database import Transaction, upsert


async def store_feedback(
    runtime: Runtime, tally: IncidentView, author: str, right_cause: str, note: str
) -> None:
    """A second report by the same person replaces their first."""
    incident = tally.incident
    report = {"created_at": runtime.clock(), "right_cause": right_cause, "note": runtime.masker.mask(note)}
    # The evidence that is kept is that of the occurrence which opened the incident.
    opener = occurrences.select().filter_by(incident_id=incident.id).order_by(occurrences.c.id).limit(1)
    recording = incident.evidence and await _completed(runtime, incident)
    async with runtime.database.transaction() as transaction:
        insert = upsert(transaction, feedback).values(
            incident_id=incident.id,
            deployment=incident.deployment,
            author=author,
            finding=(await transaction.execute(opener)).one().finding,
            evidence=recording,
            **report,
        )
        await transaction.execute(
            insert.on_conflict_do_update(index_elements=["incident_id", "author"], set_=report)
        )


async def _completed(runtime: Runtime, incident: Row) -> Any:
    """An alert reads less than `why` does. The rest is read now, so that the recording can be replayed."""
    question, seen = from_json(json.dumps(incident.evidence), ())
    try:
        _, whole = await runtime.fleet.named(incident.deployment).examine(
            lambda evidence: why(
                replace(evidence, now=seen.now), question.dag_id, question.run_id, question.task_id
            ),
            known=seen.answers,
        )
    except UserError:
        return incident.evidence
    return json.loads(
        to_json(question, replace(whole, now=seen.now), runtime.masker.mask, runtime.settings.excerpts)
    )


async def exported_feedback(transaction: Transaction, settings: Settings) -> list[dict[str, Any]]:
    """Today's masks and `excerpts` apply, even if they were laxer when it was stored."""
    masker = Masker(settings.mask, settings.secrets())
    rows = await transaction.execute(feedback.select().order_by(feedback.c.id))
    return [_exported(row, masker, settings) for row in rows]


def _exported(row: Row, masker: Masker, settings: Settings) -> dict[str, Any]:
    finding = stored_finding.validate_python(row.finding).limited_to(settings.excerpts)
    recording = None
    if row.evidence:
        question, evidence = from_json(json.dumps(row.evidence), ())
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
