"""A line of text whose markup comes from our own templates and never from the values in them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal

SpanKind = Literal["plain", "bold", "code", "quoted", "link", "time", "person", "mention", "channel"]

_STYLE_OF_MARKER: dict[str, SpanKind] = {"`": "code", "*": "bold"}
_MOMENT = "%Y-%m-%d %H:%M %Z"
_TEMPLATE_TOKEN = re.compile(r"(\{\}|[`*])")


@dataclass(frozen=True)
class Span:
    kind: SpanKind
    value: str
    url: str = ""

    def plain(self, zone: tzinfo) -> str:
        if self.kind == "time":
            return datetime.fromisoformat(self.value).astimezone(zone).strftime(_MOMENT)
        return self.value


@dataclass(frozen=True)
class Text:
    spans: tuple[Span, ...] = ()
    # The same sentence with values from a log in it. Only `in_detail` shows it, so it never leaks by default.
    detailed: tuple[Span, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.spans)

    def __str__(self) -> str:
        return self.plain(UTC)

    def plain(self, zone: tzinfo) -> str:
        return "".join(span.plain(zone) for span in self.spans)

    def in_detail(self) -> "Text":
        return Text(self.detailed or self.spans)

    def without_detail(self) -> "Text":
        return Text(self.spans)

    def with_detail(self, detail: "Text") -> "Text":
        return Text(self.spans, detail.in_detail().spans)

    @property
    def quotes_a_log(self) -> bool:
        return any(span.kind == "quoted" for span in self.spans)


def say(template: str, /, *values: object) -> Text:
    """Fill each `{}`. In the template, and only there, backticks make code and stars make bold.

    A datetime is shown in the reader's zone, a timedelta as "25 min", and a Text keeps its own styles.
    """
    if template.count("{}") != len(values):
        raise ValueError(f"{len(values)} values for the template {template!r}")
    if any(isinstance(value, Text) and value.detailed for value in values):
        plain = (value.without_detail() if isinstance(value, Text) else value for value in values)
        detailed = (value.in_detail() if isinstance(value, Text) else value for value in values)
        return Text(say(template, *plain).spans, say(template, *detailed).spans)
    remaining = iter(values)
    spans: list[Span] = []
    style: SpanKind = "plain"
    for token in _TEMPLATE_TOKEN.split(template):
        if token in _STYLE_OF_MARKER:
            style = "plain" if style == _STYLE_OF_MARKER[token] else _STYLE_OF_MARKER[token]
        else:
            spans.extend(_spans_of(next(remaining) if token == "{}" else token, style))
    return _merged(spans)


def join(parts: Iterable[Text | str], separator: str = ", ") -> Text:
    parts = list(parts)
    if any(isinstance(part, Text) and part.detailed for part in parts):
        texts = [say("{}", part) for part in parts]
        plain, detailed = (
            join(map(form, texts), separator) for form in (Text.without_detail, Text.in_detail)
        )
        return Text(plain.spans, detailed.spans)
    spans = [span for part in parts if part for span in (Span("plain", separator), *_spans_of(part, "plain"))]
    return _merged(spans[1:])


def listing(parts: Iterable[Text | str], most: int = 3) -> Text:
    """Gives "a, b and c", or "a, b, c and 6 more"."""
    items = list(parts)
    if len(items) > most:
        return say("{} and {} more", join(items[:most]), len(items) - most)
    return join([join(items[:-1]), *items[-1:]], " and ")


def code(value: str) -> Text:
    return Text((Span("code", value),))


def quoted(value: str) -> Text:
    """Words taken from a log or from source code: the `excerpts` setting may withhold their line."""
    return Text((Span("quoted", value),))


def link(label: str, url: str) -> Text:
    return Text((Span("link", label, url),))


def person(chat_id: str) -> Text:
    """A chat user or user group, by id. They are notified when the message is public."""
    return Text((Span("person", chat_id),))


def mention(target: str) -> Text:
    """A ping that a route asked for: a user or group id, `@handle`, `here` or `channel`."""
    return Text((Span("mention", target),))


def channel(chat_id: str) -> Text:
    return Text((Span("channel", chat_id),))


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def truncated(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def dated(date: datetime, zone: tzinfo | None = None) -> str:
    """Formats a logical date, data interval or `start_date` in UTC, as run ids and templates do.

    In the reader's zone it could fall on another day. If the DAG has its own `zone`, that is shown first.
    """
    in_utc, own = (date.astimezone(each).strftime(_MOMENT) for each in (UTC, zone or UTC))
    return f"{own} ({in_utc})" if date.astimezone(zone or UTC).utcoffset() else in_utc


def duration(length: timedelta) -> str:
    seconds = round(abs(length.total_seconds()))
    if seconds < 120 and seconds != 60:
        return f"{seconds} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    if hours >= 48 or (hours, minutes) == (24, 0):
        return counted(round(hours / 24), "day")
    return " ".join(f"{amount} {unit}" for amount, unit in ((hours, "h"), (minutes, "min")) if amount)


def _spans_of(value: object, style: SpanKind) -> tuple[Span, ...]:
    if isinstance(value, Text):
        return tuple(Span(style, span.value) if span.kind == "plain" else span for span in value.spans)
    if isinstance(value, datetime):
        return (Span("time", value.isoformat()),)
    return (Span(style, duration(value) if isinstance(value, timedelta) else str(value)),)


def _merged(spans: Iterable[Span]) -> Text:
    merged: list[Span] = []
    for span in spans:
        if merged and merged[-1].kind == span.kind and span.kind in ("plain", "bold", "code"):
            merged[-1] = Span(span.kind, merged[-1].value + span.value)
        elif span.value:
            merged.append(span)
    return Text(tuple(merged))
