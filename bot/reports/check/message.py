"""`check`: each risk with its evidence and what to do about it."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from bot.advice import layout
from bot.core.blocks import Block, Message, Note, Paragraph
from bot.core.text import counted, join, say
from bot.reports.check.report import CheckReport

_LOOKED_AT = (
    "Looks ahead at the schedule, joins, pools, run time, catchup, retries and parse time. "
    "For what is wrong now, ask `{} why {}`."
)


def check_message(report: CheckReport, name: str, command: str) -> Message:
    warnings = sum(risk.severity == "warning" for risk in report.risks)
    counts = {"risk": warnings, "suggestion": len(report.risks) - warnings}
    found = join((counted(number, noun) for noun, number in counts.items() if number), " and ")
    icon = layout.ICONS[report.risks[0].severity] if report.risks else layout.ALL_CLEAR
    blocks = (
        *_risks(report),
        *layout.not_checked_note(report.not_checked),
        Note(say(_LOOKED_AT, command, name)),
    )
    return Message(say("{} *{}: {}*", icon, name, found or "I see no trouble ahead"), blocks)


def check_json(report: CheckReport) -> dict[str, Any]:
    findings = [
        {
            "cause": risk.cause,
            "severity": risk.severity,
            "summary": str(risk.summary),
            "evidence": [str(line.in_detail()) for line in risk.evidence],
            "next_step": str(risk.next_step.in_detail()),
            "code_change": risk.change and asdict(risk.change),
        }
        for risk in report.risks
    ]
    return {"dag_id": report.dag_id, "findings": findings, "not_checked": report.not_checked}


def _risks(report: CheckReport) -> Iterator[Block]:
    for risk in report.risks:
        body = join([*risk.evidence, risk.next_step], " ").in_detail()
        yield Paragraph(say("{} *{}*\n{}", layout.ICONS[risk.severity], risk.summary, body))
        if change := risk.change:
            yield from layout.change_blocks(change)
