"""Messages in a terminal, or as JSON."""

import re
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from bot.core.blocks import Block, Bullets, Message, Note, Paragraph, Preformatted
from bot.core.text import Text

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.text import Text as RichText

WIDEST = 100

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_STYLES = {"bold": "bold", "code": "cyan", "quoted": "cyan"}


def printable(text: str) -> str:
    """Text from DAGs and logs must not be able to drive the terminal."""
    return _CONTROL.sub("\ufffd", text)


def print_json(value: object) -> None:
    from bot.advice.as_json import json_text

    print(json_text(value))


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
