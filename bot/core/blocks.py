"""The parts of a message or form. Slack and the terminal each have their own way to draw them."""

from dataclasses import dataclass, field
from typing import Literal

from bot.core.text import Text


@dataclass(frozen=True)
class Paragraph:
    text: Text
    kind: Literal["paragraph"] = "paragraph"


@dataclass(frozen=True)
class Bullets:
    lines: tuple[Text, ...]
    numbered: bool = False
    first: int = 1
    kind: Literal["bullets"] = "bullets"


@dataclass(frozen=True)
class Note:
    """Small print."""

    text: Text
    kind: Literal["note"] = "note"


@dataclass(frozen=True)
class Preformatted:
    """Shown letter for letter in a fixed-width font. A phone fits about 38 columns."""

    content: str
    kind: Literal["preformatted"] = "preformatted"


@dataclass(frozen=True)
class Divider:
    kind: Literal["divider"] = "divider"


@dataclass(frozen=True)
class Button:
    """Runs the handler registered for `action` with `value`, or opens `url`."""

    label: str
    action: str
    value: str = ""
    url: str = ""
    style: Literal["primary", "danger"] | None = None


@dataclass(frozen=True)
class Buttons:
    """`more` goes into a "…" menu of up to five entries, whose action and value share 75 characters."""

    buttons: tuple[Button, ...]
    more: tuple[Button, ...] = ()
    kind: Literal["buttons"] = "buttons"


Block = Paragraph | Bullets | Note | Preformatted | Divider | Buttons


@dataclass(frozen=True)
class Message:
    """The headline is the first line, and all that a notification shows."""

    headline: Text
    blocks: tuple[Block, ...] = ()
    broadcast: bool = False  # a reply that is also shown in its channel


@dataclass(frozen=True)
class TextInput:
    name: str
    label: str
    initial: str = ""
    hint: str = ""
    optional: bool = False
    longest: int = 500


@dataclass(frozen=True)
class Choice:
    """`options` maps each value to its label. With `several`, they are boxes to tick, ten at most."""

    name: str
    label: str
    options: dict[str, str]
    initial: tuple[str, ...] = ()
    several: bool = False


@dataclass(frozen=True)
class Form:
    """A dialog. With `submit`, sending it runs the handler registered for `action` with `value`."""

    title: str
    blocks: tuple[Block | TextInput | Choice, ...]
    submit: str | None = None
    action: str = ""
    value: str = ""


@dataclass(frozen=True)
class Picture:
    name: str
    description: str
    png: bytes = field(repr=False)
