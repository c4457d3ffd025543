"""Neutral messages and forms as Block Kit, inside Slack's limits."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

from bot.core.blocks import (
    Block,
    Bullets,
    Button,
    Buttons,
    Choice,
    Divider,
    Form,
    Message,
    Note,
    Paragraph,
    Preformatted,
    TextInput,
)
from bot.core.text import Text, join, say
from bot.slack.markup import Json, clipped, is_web_address, length, literal, mrkdwn, rich_elements

MOST_MESSAGE_BLOCKS = 50
MOST_FORM_BLOCKS = 100
LARGEST_MESSAGE = 11_500  # Slack documents no total, but has refused about 13,000 characters
MORE_MENU = "more"

_SHORTENED = Note(say("Shortened to fit Slack."))


def message_payload(message: Message) -> Json:
    body = list(message.blocks)
    blocks = _blocks([Paragraph(message.headline), *body])
    while len(blocks) > MOST_MESSAGE_BLOCKS or _size(blocks) > LARGEST_MESSAGE:
        if not _shorten(body):
            break
        blocks = _blocks([Paragraph(message.headline), *body, _SHORTENED])
    return {"text": mrkdwn(message.headline, 1000), "blocks": blocks}


def plain_payload(message: Message) -> Json:
    """For when Slack refuses the layout."""
    lines = [message.headline, *(line for block in message.blocks for line in _lines(block))]
    return {"text": mrkdwn(join(lines, "\n"), 3900), "blocks": []}


def view_payload(form: Form, metadata: str) -> Json:
    view = {
        "type": "modal",
        "callback_id": form.action or "notice",
        "private_metadata": metadata,
        "title": _plain_text(form.title, 24),
        "close": _plain_text("Cancel" if form.submit else "Close", 24),
        "blocks": _blocks(form.blocks)[:MOST_FORM_BLOCKS],
    }
    return view | {"submit": _plain_text(form.submit, 24)} if form.submit else view


def _size(blocks: list[Json]) -> int:
    return length(json.dumps(blocks, ensure_ascii=False, separators=(",", ":")))


def _shorten(body: list[Block]) -> bool:
    """Halve the biggest list, or else drop the biggest block. Buttons stay."""
    droppable = [index for index, block in enumerate(body) if not isinstance(block, Buttons)]
    if not droppable:
        return False
    index = max(droppable, key=lambda each: (_size(_blocks([body[each]])), each))
    block = body[index]
    if isinstance(block, Bullets) and len(block.lines) > 1:
        body[index] = Bullets(block.lines[: len(block.lines) // 2], block.numbered, block.first)
    else:
        del body[index]
    return True


def _blocks(blocks: Sequence[Block | TextInput | Choice]) -> list[Json]:
    return [drawn for block in blocks if (drawn := _block(block))]


def _block(block: Block | TextInput | Choice) -> Json | None:
    match block:
        case Paragraph(text) if text:
            return _rich(_section(text))
        case Bullets(lines, numbered, first) if lines:
            style = {"style": "ordered", "offset": first - 1} if numbered else {"style": "bullet"}
            return _rich({"type": "rich_text_list", **style, "elements": [_section(line) for line in lines]})
        case Preformatted(content) if content.strip():
            return _rich(
                {
                    "type": "rich_text_preformatted",
                    "elements": [{"type": "text", "text": literal(content, 2900)}],
                }
            )
        case Note(text) if text:
            return {
                "type": "context",
                "elements": [{"type": "mrkdwn", "text": mrkdwn(text, 3000), "verbatim": True}],
            }
        case Divider():
            return {"type": "divider"}
        case Buttons(buttons, more) if buttons or more:
            return {"type": "actions", "elements": [*_buttons(buttons), *([_menu(more)] if more else [])]}
        case TextInput() | Choice():
            return _input(block)
    return None


def _lines(block: Block) -> Sequence[Text]:
    match block:
        case Paragraph(text) | Note(text):
            return [text]
        case Bullets(lines):
            return [say("• {}", line) for line in lines]
        case Preformatted(content):
            return [say("`{}`", line) for line in content.splitlines()]
    return []


def _rich(element: Json) -> Json:
    return {"type": "rich_text", "elements": [element]}


def _section(text: Text) -> Json:
    return {"type": "rich_text_section", "elements": rich_elements(text)}


def _plain_text(text: str, limit: int) -> Json:
    return {"type": "plain_text", "text": literal(text, limit) or " ", "emoji": False}


def _buttons(buttons: Sequence[Button]) -> Iterator[Json]:
    seen: Counter[str] = Counter()
    for button in buttons:
        if button.url and not is_web_address(button.url):
            continue
        seen[button.action] += 1
        unique = button.action if seen[button.action] == 1 else f"{button.action}:{seen[button.action]}"
        optional = {"value": button.value, "url": button.url, "style": button.style}
        yield {
            "type": "button",
            "text": _plain_text(button.label, 75),
            "action_id": unique,
            **{key: value for key, value in optional.items() if value},
        }


def _menu(entries: Sequence[Button]) -> Json:
    options = [_option(f"{entry.action} {entry.value}", entry.label) for entry in entries[:5]]
    return {"type": "overflow", "action_id": MORE_MENU, "options": options}


def _option(value: str, label: str) -> Json:
    return {"text": _plain_text(label, 75), "value": value}


def _input(field: TextInput | Choice) -> Json:
    block: Json = {"type": "input", "block_id": field.name, "label": _plain_text(field.label, 2000)}
    if isinstance(field, TextInput):
        element: Json = {"type": "plain_text_input", "max_length": field.longest}
        element |= {"initial_value": clipped(field.initial, field.longest)} if field.initial else {}
        block |= {"optional": field.optional} | (
            {"hint": _plain_text(field.hint, 2000)} if field.hint else {}
        )
    else:
        element = _choice(field)
        block["optional"] = field.several
    return block | {"element": element | {"action_id": field.name}}


def _choice(field: Choice) -> Json:
    options = [_option(value, label) for value, label in field.options.items()]
    chosen = [option for option in options if option["value"] in field.initial]
    if field.several:
        return {"type": "checkboxes", "options": options} | ({"initial_options": chosen} if chosen else {})
    kind = "radio_buttons" if len(options) <= 5 else "static_select"
    return {"type": kind, "options": options} | ({"initial_option": chosen[0]} if chosen else {})
