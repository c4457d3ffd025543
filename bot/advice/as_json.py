"""A diagnosis in the shape that `--json` prints."""

import json
from dataclasses import asdict
from datetime import datetime
from typing import Any

from bot.advice.adviser import Adviser
from bot.advice.changes import change_summary, links_of
from bot.diagnosis.findings import Diagnosis, Finding


def json_text(value: object) -> str:
    return json.dumps(
        value, indent=2, default=lambda each: each.isoformat() if isinstance(each, datetime) else str(each)
    )


def diagnosis_json(diagnosis: Diagnosis, adviser: Adviser) -> dict[str, Any]:
    return {
        "deployment": adviser.deployment,
        "dag_id": diagnosis.dag_id,
        "findings": [finding_json(finding, adviser) for finding in diagnosis.findings],
        "not_checked": diagnosis.not_checked,
        "all_clear": str(diagnosis.all_clear) or None,
        "remarks": [
            {"text": str(each.text.in_detail()), "excerpt": each.excerpt} for each in diagnosis.remarks
        ],
    }


def finding_json(finding: Finding, adviser: Adviser) -> dict[str, Any]:
    diff = finding.culprit.diff.splitlines() if finding.culprit else []
    return {
        "cause": finding.cause,
        "confidence": finding.confidence,
        "retry": finding.retry,
        "summary": str(finding.summary.in_detail()),
        "evidence": [str(line) for line in (*finding.evidence, *finding.excerpt.splitlines(), *diff)],
        "severity": adviser.severity(finding),
        "subject": asdict(finding.subject),
        "retry_reason": str(finding.retry_reason.in_detail()) or None,
        "next_step": str(adviser.next_step(finding)),
        "exception_type": finding.exception_type,
        "thing": finding.thing and asdict(finding.thing),
        "code_change": finding.change and asdict(finding.change),
        "changes": [
            {"kind": each.kind, "summary": str(change_summary(each)), "related": each.related}
            for each in finding.changes
        ],
        "chain": [str(step) for step in finding.chain],
        "root": finding.root and finding_json(finding.root, adviser),
        "fixes": [asdict(fix) for fix in finding.fixes],
        "links": finding.links | links_of(finding),
    }
