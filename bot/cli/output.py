"""Messages and diagnoses in a terminal, or as JSON."""

import json
import re
from dataclasses import asdict
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from bot.core.blocks import Block, Bullets, Message, Note, Paragraph, Preformatted
from bot.core.text import Text
from bot.diagnosis.findings import Diagnosis, Finding

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.text import Text as RichText

    from bot.advice.adviser import Adviser

WIDEST = 100

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_STYLES = {"bold": "bold", "code": "cyan", "quoted": "cyan"}


def printable(text: str) -> str:
    """Text from DAGs and logs must not be able to drive the terminal."""
    return _CONTROL.sub("\ufffd", text)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=_as_json))


def print_message(message: Message) -> None:
    from rich.console import Console

    console = Console(highlight=False, markup=False, emoji=False)
    console.width = min(console.width, WIDEST)
    console.print(_styled(message.headline))
    after_heading = False
    for block in message.blocks:
        if (drawn := _drawn(block)) is not None:
            if not after_heading:
                console.print()
            console.print(drawn, soft_wrap=isinstance(block, Preformatted))
            after_heading = isinstance(block, Paragraph) and {each.kind for each in block.text.spans} == {
                "bold"
            }


def print_diagnosis(diagnosis: Diagnosis, adviser: "Adviser", *, as_json: bool) -> None:
    if not as_json:
        print_message(adviser.full_answer(diagnosis))
        return
    print_json(
        {
            "deployment": adviser.deployment,
            "dag_id": diagnosis.dag_id,
            "findings": [finding_as_json(finding, adviser) for finding in diagnosis.findings],
            "not_checked": diagnosis.not_checked,
            "all_clear": str(diagnosis.all_clear) or None,
        }
    )


def finding_as_json(finding: Finding, adviser: "Adviser") -> dict[str, Any]:
    return {
        "cause": finding.cause,
        "confidence": finding.confidence,
        "retry": finding.retry,
        "summary": str(finding.summary),
        "evidence": [str(line) for line in (*finding.evidence, *finding.excerpt.splitlines())],
        "severity": adviser.severity(finding),
        "subject": asdict(finding.subject),
        "retry_reason": str(finding.retry_reason) or None,
        "next_step": str(adviser.next_step(finding)),
        "exception_type": finding.exception_type,
        "thing": finding.thing and asdict(finding.thing),
        "code_change": finding.change and asdict(finding.change),
        "chain": [str(step) for step in finding.chain],
        "root": finding.root and finding_as_json(finding.root, adviser),
        "fixes": [asdict(fix) for fix in finding.fixes],
        "links": finding.links,
    }


def _as_json(value: object) -> str:
    return value.isoformat() if isinstance(value, datetime) else str(value)


def _styled(text: Text) -> "RichText":
    from rich.text import Text as RichText

    zone = datetime.now().astimezone().tzinfo or UTC
    styled = RichText()
    for span in text.spans:
        words = f"{span.value} ({span.url})" if span.url and span.url != span.value else span.plain(zone)
        styled.append(printable(words), _STYLES.get(span.kind))
    return styled


def _drawn(block: Block) -> "RenderableType | None":
    from rich.table import Column, Table
    from rich.text import Text as RichText

    match block:
        case Paragraph(text):
            return _styled(text)
        case Note(text):
            return RichText(style="dim").append(_styled(text))
        case Preformatted(content):
            return RichText("\n".join(f"    {line}" for line in printable(content).split("\n")))
        case Bullets(lines, numbered, first):
            table = Table.grid(Column(), Column(overflow="fold"), padding=(0, 1))
            for number, line in enumerate(lines, first):
                table.add_row(f"{number}." if numbered else "•", _styled(line))
            return table
    return None
