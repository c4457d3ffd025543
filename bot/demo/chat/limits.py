"""Block Kit's shapes and limits. Lengths count UTF-16 units after escaping, the strictest reading."""

import json

from bot.demo.chat.shapes import Check, all_of, among, length, list_of, record, string, that, typed, unique
from bot.demo.chat.workspace import Json

# Slack documents no total for a message's blocks, but refusals are reported from about this size.
MESSAGE_BLOCKS_LENGTH = 13_000
VIEW_BYTES = 250_000


class Refusal(Exception):  # noqa: N818
    """An `ok: false` answer."""

    def __init__(self, error: str, *details: str, **extra: str) -> None:
        super().__init__(error, *details)
        self.error, self.details, self.extra = error, details, extra


def _plain(most: int) -> Check:
    return typed(plain_text=record({"text": string(most)}, emoji=_BOOL))


def _text(most: int) -> Check:
    return typed(plain_text=_plain(most), mrkdwn=record({"text": string(most)}, verbatim=_BOOL))


def _starts_on_an_option(element: Json) -> bool:
    initial = (
        [element["initial_option"]] if "initial_option" in element else element.get("initial_options", [])
    )
    return all(option in element["options"] for option in initial)


def _menu(option: Check, most: int, **optional: Check) -> Check:
    options = all_of(list_of(option, most), unique("value"))
    shape = record({"options": options}, action_id=_ID, confirm=_CONFIRM, focus_on_load=_BOOL, **optional)
    return all_of(shape, that(_starts_on_an_option, "an initial option must match an option exactly"))


_UNSTATED = 1_000_000
_BOOL = that(lambda value: isinstance(value, bool), "must be true or false")
_INT = that(lambda value: type(value) is int, "must be a whole number")
_ID = string(255)
_URL = all_of(string(3000), that(lambda url: "://" in url and " " not in url, "must be a URL"))
_STYLE = among("primary", "danger")
_CONFIRM = record(
    {"title": _plain(100), "text": _text(300), "confirm": _plain(30), "deny": _plain(30)}, style=_STYLE
)
_OPTION = record({"text": _plain(75), "value": string(75)}, description=_plain(75))
_LINK_OPTION = record({"text": _plain(75), "value": string(75)}, description=_plain(75), url=_URL)
_TICK_OPTION = record({"text": _text(75), "value": string(75)}, description=_text(75))
_CHOICES = {
    "static_select": _menu(_OPTION, 100, placeholder=_plain(150), initial_option=_OPTION),
    "radio_buttons": _menu(_TICK_OPTION, 10, initial_option=_TICK_OPTION),
    "checkboxes": _menu(_TICK_OPTION, 10, initial_options=list_of(_TICK_OPTION, 10)),
}
_CONTROLS = _CHOICES | {
    "overflow": _menu(_LINK_OPTION, 5),
    "button": record(
        {"text": _plain(75)},
        action_id=_ID,
        value=string(2000),
        url=_URL,
        style=_STYLE,
        confirm=_CONFIRM,
        accessibility_label=string(75),
    ),
}
_TEXT_INPUT = record(
    {},
    action_id=_ID,
    placeholder=_plain(150),
    initial_value=string(3000, 0),
    multiline=_BOOL,
    min_length=_INT,
    max_length=all_of(_INT, that(lambda most: 1 <= most <= 3000, "must be 1 to 3000")),
    focus_on_load=_BOOL,
)


def _image(**optional: Check) -> Check:
    shape = record(
        {"alt_text": string(2000)}, image_url=_URL, slack_file=record({}, id=_ID, url=_URL), **optional
    )
    return all_of(shape, that(lambda v: ("image_url" in v) != ("slack_file" in v), "needs one image source"))


_MARKS = record({}, bold=_BOOL, italic=_BOOL, strike=_BOOL, code=_BOOL)
_LITERALS = {
    "text": record({"text": string(_UNSTATED)}, style=_MARKS),
    "link": record({"url": _URL}, text=string(_UNSTATED), style=_MARKS, unsafe=_BOOL),
}
_INLINE = typed(
    **_LITERALS,
    emoji=record({"name": _ID}, unicode=_ID),
    user=record({"user_id": _ID}, style=_MARKS),
    usergroup=record({"usergroup_id": _ID}, style=_MARKS),
    channel=record({"channel_id": _ID}, style=_MARKS),
    broadcast=record({"range": among("here", "channel", "everyone")}),
    date=record({"timestamp": _INT, "format": _ID}, fallback=_ID, url=_URL, style=_MARKS),
)
_PARAGRAPH = record({"elements": list_of(_INLINE, _UNSTATED)})
_RICH_PART = typed(
    rich_text_section=_PARAGRAPH,
    rich_text_quote=record({"elements": list_of(_INLINE, _UNSTATED)}, border=_INT),
    rich_text_preformatted=record(
        {"elements": list_of(typed(**_LITERALS), _UNSTATED)}, border=_INT, language=_ID
    ),
    rich_text_list=record(
        {
            "style": among("bullet", "ordered"),
            "elements": list_of(typed(rich_text_section=_PARAGRAPH), _UNSTATED),
        },
        indent=_INT,
        offset=_INT,
        border=_INT,
    ),
)
_SECTION = record(
    {},
    block_id=_ID,
    text=_text(3000),
    fields=list_of(_text(2000), 10),
    accessory=typed(**_CONTROLS, image=_image()),
    expand=_BOOL,
)
_CONTEXT_PART = typed(plain_text=_text(3000), mrkdwn=_text(3000), image=_image())
_BLOCK = typed(
    section=all_of(
        _SECTION, that(lambda block: "text" in block or "fields" in block, "needs text or fields")
    ),
    header=record({"text": _plain(150)}, block_id=_ID),
    divider=record({}, block_id=_ID),
    context=record({"elements": list_of(_CONTEXT_PART, 10)}, block_id=_ID),
    actions=record({"elements": all_of(list_of(typed(**_CONTROLS), 25), unique("action_id"))}, block_id=_ID),
    image=_image(block_id=_ID, title=_plain(2000)),
    rich_text=record({"elements": list_of(_RICH_PART, _UNSTATED)}, block_id=_ID),
    input=record(
        {"label": _plain(2000), "element": typed(**_CHOICES, plain_text_input=_TEXT_INPUT)},
        block_id=_ID,
        hint=_plain(2000),
        optional=_BOOL,
        dispatch_action=_BOOL,
    ),
)
_MESSAGE_BLOCKS = all_of(list_of(_BLOCK, 50, 0), unique("block_id"))
_MODAL = all_of(
    typed(
        modal=record(
            {"title": _plain(24), "blocks": all_of(list_of(_BLOCK, 100, 0), unique("block_id"))},
            submit=_plain(24),
            close=_plain(24),
            private_metadata=string(3000, 0),
            callback_id=string(255, 0),
            external_id=string(255, 0),
        )
    ),
    that(
        lambda view: "submit" in view or all(block["type"] != "input" for block in view["blocks"]),
        "must define submit to use an input block",
    ),
)


def check_blocks(blocks: object) -> None:
    """Raise the refusal that Slack would give a message with these blocks."""
    if not isinstance(blocks, list):
        raise Refusal("invalid_blocks_format")
    if complaints := list(_MESSAGE_BLOCKS(blocks, "/blocks")):
        raise Refusal("invalid_blocks", *complaints)
    if (
        size := length(json.dumps(blocks, ensure_ascii=False, separators=(",", ":")))
    ) > MESSAGE_BLOCKS_LENGTH:
        raise Refusal("msg_blocks_too_long", f"the blocks take {size} characters")


def check_view(view: object) -> None:
    """Raise the refusal that Slack would give this modal."""
    if complaints := list(_MODAL(view, "/view")):
        raise Refusal("invalid_arguments", *complaints)
    if len(json.dumps(view)) > VIEW_BYTES:
        raise Refusal("view_too_large")
