"""Puts values into a template's Markdown so that they can only ever be text."""

import re
from urllib.parse import quote

from bot.core.masking import strip_controls
from bot.runbooks.quoting import Quoted, spelled

# A value waits as a numbered slot until we know whether it stands in prose, in code or in a link.
_OPEN, _CLOSE = "\ue000", "\ue001"
_SLOT = re.compile(f"{_OPEN}(\\d+){_CLOSE}")
_LONGEST_VALUE = 500

_PLACE = re.compile(
    r"(?P<code>^[ \t]*(?P<fence>`{3,}|~{3,})[^`\n]*\n.*?(?:^[ \t]*(?P=fence)|\Z)"
    r"|(?<![`\\])(?P<ticks>`+)(?!`)(?:[^\n]|\n(?!\n))+?(?<!`)(?P=ticks)(?!`))"
    r"|(?P<target>(?<=\]\()[^\s)]*|(?<=<)https?://[^\s>]*)"
    f"|{_OPEN}\\d+{_CLOSE}",
    re.MULTILINE | re.DOTALL,
)
# Marks that act anywhere, underscores at a word's edge, and marks that open a block at a line's start.
_ACTIVE = re.compile(r"[\\`*\[\]<>&~|!]|(?<![^\W_])_|_(?![^\W_])|^[-+#=(:]|(?<=\d)[.)](?= |$)")
_FIRST_ITEM = re.compile(r"^(?:\d+[.)]|[-*]) +(.+(?:\n(?!\d+[.)] |\s*(?:[-*] |```)).+)*)", re.MULTILINE)


class Placeholder(str):
    """Stands for a value that is not known, for the reader to replace."""


def one_line(value: str, *, whole: bool = False) -> str:
    if not whole and len(value) > _LONGEST_VALUE:
        value = value[: _LONGEST_VALUE - 1] + "…"
    return re.sub(r"\s", " ", strip_controls(value))


class Slots:
    """Collects the values of one rendering."""

    def __init__(self, trusted_url: str | None) -> None:
        self._values: list[str] = []
        self._trusted_url = trusted_url

    def hold(self, value: str) -> str:
        is_ready = isinstance(value, Quoted | Placeholder)
        self._values.append(value if is_ready else one_line(value, whole=value == self._trusted_url))
        return f"{_OPEN}{len(self._values) - 1}{_CLOSE}"

    def fill(self, markdown: str) -> str:
        return _PLACE.sub(self._fill_place, markdown)

    def _fill_place(self, place: re.Match[str]) -> str:
        if not _SLOT.search(place[0]):
            return place[0]
        if fence := place["fence"]:
            opening, _, rest = place[0].partition("\n")
            code = self._as_code(rest.removesuffix(fence), opening.strip(" \t`~").lower())
            longer = _longer_than_any(fence, code)
            return f"{_SLOT.sub('', opening).replace(fence, longer)}\n{code}{longer * rest.endswith(fence)}"
        if ticks := place["ticks"]:
            code = self._as_code(place[0][len(ticks) : -len(ticks)], None) or " "
            padding = " " if code.startswith("`") or code.endswith("`") else ""
            longer = _longer_than_any(ticks, code)
            return f"{longer}{padding}{code}{padding}{longer}"
        spell = self._as_link_target if place["target"] else _as_prose
        return _SLOT.sub(lambda slot: spell(self._values[int(slot[1])]), place[0])

    def _as_code(self, code: str, label: str | None) -> str:
        def spell(slot: re.Match[str]) -> str:
            value = self._values[int(slot[1])]
            before = _SLOT.sub("x", code[: slot.start()])
            return value if isinstance(value, Placeholder) else spelled(value, label, before)

        return _SLOT.sub(spell, code)

    def _as_link_target(self, value: str) -> str:
        # Only the link to Airflow may choose a scheme and a host.
        return quote(value, safe=":/?=&%#+@,;" if value == self._trusted_url else "")


def first_step(todo: str) -> str:
    """The first item of a list, or else the first paragraph, on one line."""
    item = _FIRST_ITEM.search(todo)
    return " ".join((item[1] if item else todo.partition("\n\n")[0]).split())


def _as_prose(value: str) -> str:
    return _ACTIVE.sub(r"\\\g<0>", re.sub(" +", " ", value))


def _longer_than_any(marks: str, code: str) -> str:
    """Markdown ends code at a run of its marks, so they must outnumber any run inside it."""
    runs = re.findall(f"{marks[0]}+", code)
    return marks[0] * max([len(marks), *(len(run) + 1 for run in runs)])
