"""Text on its way to and from Slack. Only a `person` or `mention` span can ever notify anyone."""

import re
from datetime import UTC, datetime
from typing import Any

from bot.core.text import Span, Text

Json = dict[str, Any]

LONGEST_SPAN = 1000
LONGEST_URL = 2000

_TIME_FORMAT = "{date_short} {time}"
_BROADCASTS = ("here", "channel")
_STYLES = {"bold": {"bold": True}, "code": {"code": True}, "quoted": {"code": True}}
_MARKER = re.compile(r"[*~`]|(?<![^\W_])_")
_PING = re.compile(r"<(?=[!@#])")
_LINK = re.compile(r"<((?:https?|mailto|tel):[^<>|]*)(?:\|([^<>]*))?>")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff]")


def length(text: str) -> int:
    """Slack may count UTF-16 units, so this does."""
    return len(text.encode("utf-16-le", errors="replace")) // 2


def clipped(text: str, limit: int) -> str:
    text = _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))
    if length(text) <= limit:
        return text
    return text.encode("utf-16-le")[: 2 * (limit - 1)].decode("utf-16-le", errors="ignore") + "…"


def literal(text: str, limit: int = LONGEST_SPAN) -> str:
    """For fields that Slack shows as they are. The invisible joiner is in case one day it does not."""
    return clipped(_PING.sub("<\u2060", text), limit)


def escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def is_web_address(url: str) -> bool:
    return bool(re.fullmatch(r"https?://[^\s<>]+", url)) and length(url) <= LONGEST_URL and url.isprintable()


def rich_elements(text: Text) -> list[Json]:
    return [_rich_element(span) for span in text.spans if span.value] or [{"type": "text", "text": " "}]


def mrkdwn(text: Text, limit: int) -> str:
    """Cut between spans, never inside a link or an entity."""
    written = ""
    for span in text.spans:
        piece = _mrkdwn_span(span)
        if length(written + piece) >= limit:
            room = (limit - length(written)) // len("&amp;")
            return written + _mrkdwn_span(Span("plain", clipped(span.value, max(room - 1, 1))))
        written += piece
    return written or " "


def incoming(text: str) -> str:
    """What the person typed, before Slack linked and escaped it."""

    def unlinked(match: re.Match[str]) -> str:
        url, label = match.groups()
        was_guessed = (
            label and re.sub(r"^\w+:(//)?", "", url).rstrip("/").lower() == label.rstrip("/").lower()
        )
        return label if was_guessed and "/dags/" not in url else url

    return _LINK.sub(unlinked, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _rich_element(span: Span) -> Json:
    if span.kind == "time":
        stamp = int(datetime.fromisoformat(span.value).timestamp())
        return {"type": "date", "timestamp": stamp, "format": _TIME_FORMAT, "fallback": span.plain(UTC)}
    if span.kind == "link" and is_web_address(span.url):
        return {"type": "link", "url": span.url, "text": literal(span.value)}
    if span.kind == "mention" and span.value in _BROADCASTS:
        return {"type": "broadcast", "range": span.value}
    if span.kind in ("person", "mention") and span.value.startswith("S"):
        return {"type": "usergroup", "usergroup_id": span.value}
    if span.kind in ("person", "mention"):
        return {"type": "user", "user_id": span.value}
    if span.kind == "channel" and is_channel_id(span.value):
        return {"type": "channel", "channel_id": span.value}
    style = {"style": _STYLES[span.kind]} if span.kind in _STYLES else {}
    return {"type": "text", "text": literal(span.value), **style}


def _mrkdwn_span(span: Span) -> str:
    match _rich_element(span):
        case {"type": "date", "timestamp": stamp, "fallback": fallback}:
            return f"<!date^{stamp}^{_TIME_FORMAT}|{fallback}>"
        case {"type": "link", "url": url, "text": label}:
            return f"<{escaped(url).replace('|', '%7C')}|{escaped(label)}>"
        case {"type": "broadcast", "range": target}:
            return f"<!{target}>"
        case {"type": "usergroup", "usergroup_id": group}:
            return f"<!subteam^{escaped(group)}>"
        case {"type": "user", "user_id": user}:
            return f"<@{escaped(user)}>"
        case {"type": "channel", "channel_id": channel}:
            return f"<#{channel}>"
        case {"style": {"code": True}, "text": words}:
            # A backtick would end the style, and a quote in its place would change a shell command.
            return "`{}`".format(escaped(" ".join(words.split())).replace("`", "\u02cb"))
        case element:
            # Slack has no escape for its markers, but a soft hyphen keeps one from starting a style.
            return _MARKER.sub("\u00ad\\g<0>", escaped(element["text"]))


def is_channel_id(channel: str) -> bool:
    return re.fullmatch(r"[CGD][A-Z0-9_]+", channel) is not None
