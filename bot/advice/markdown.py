"""A runbook's Markdown as neutral blocks."""

from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from bot.core.blocks import Block, Bullets, Paragraph, Preformatted
from bot.core.text import Span, SpanKind, Text, join, say

_parser = MarkdownIt("commonmark", {"html": False})


def blocks_of(markdown: str) -> tuple[Block, ...]:
    return tuple(_blocks(SyntaxTreeNode(_parser.parse(markdown))))


def text_of(markdown: str) -> Text:
    return _text(SyntaxTreeNode(_parser.parseInline(markdown)))


def _blocks(parent: SyntaxTreeNode) -> Iterator[Block]:
    for node in parent.children:
        if node.type == "paragraph":
            yield Paragraph(_text(node))
        elif node.type == "heading":
            yield Paragraph(say("*{}*", _text(node)))
        elif node.type in ("fence", "code_block"):
            yield Preformatted(node.content.rstrip("\n"))
        elif node.type in ("bullet_list", "ordered_list"):
            yield from _list(node)
        else:
            yield from _blocks(node)


def _list(node: SyntaxTreeNode) -> Iterator[Block]:
    """Chat lists hold only text, so an item's code or sub-list interrupts the list, which then counts on."""
    numbered = node.type == "ordered_list"
    lines: list[Text] = []
    first = 1
    for item in node.children:
        inner = list(_blocks(item))
        lines.append(join((block.text for block in inner if isinstance(block, Paragraph)), " "))
        if interruptions := [block for block in inner if not isinstance(block, Paragraph)]:
            yield Bullets(tuple(lines), numbered, first)
            yield from interruptions
            first, lines = first + len(lines), []
    if lines:
        yield Bullets(tuple(lines), numbered, first)


def _text(node: SyntaxTreeNode) -> Text:
    return say("{}", Text(tuple(_spans(node, "plain"))))


def _spans(node: SyntaxTreeNode, style: SpanKind) -> Iterator[Span]:
    if node.type in ("text", "text_special"):
        yield Span(style, node.content)
    elif node.type == "code_inline":
        yield Span("code", node.content)
    elif node.type in ("softbreak", "hardbreak"):
        yield Span(style, " ")
    elif node.type == "link" and str(node.attrs["href"]).startswith(("http://", "https://")):
        label = "".join(span.value for child in node.children for span in _spans(child, style))
        yield Span("link", label, str(node.attrs["href"]))
    else:
        for child in node.children:
            yield from _spans(child, "bold" if node.type == "strong" else style)
