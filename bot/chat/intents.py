"""Which command a sentence asks for. Only an order is ever read as a fix or a mute; a question never is."""

import re
from collections.abc import Collection

from bot.parsing.sentences import words_of
from bot.parsing.vocabulary import COURTESIES, THANKS

_COURTESY = "|".join(sorted(COURTESIES))
_OPENING = re.compile(
    rf"(?:(?:thank you|{_COURTESY}|so|and|but|also|now|just|go ahead and|let'?s"
    r"|(?:can|could|would|will) (?:you|u|we)|<[@!][^>]*>|:[\w+-]+:)(?:[\s,!.:]+(?:-+\s+)?|$))*",
    re.I,
)
_CLOSING = re.compile(r"(?<![\s,])[\s,]+(?:please|pls|plz|thanks|thank you|thx|for me)[\s.!?]*$", re.I)
_ORDERS = tuple(
    (command, re.compile(pattern, re.I))
    for command, pattern in (
        ("retry", r"re-?(?:run|try)(?: (.*))?|(?:try|run)(?: (.*))? again"),
        ("mark-success", r"mark (?:(.*) )??(?:as )?(?:a )?(?:success(?:ful)?|succeeded|done|green)"),
        ("mark-failed", r"mark (?:(.*) )??(?:as )?failed|kill(?: (.*))?"),
        ("clear-run", r"clear(?: (.*))?"),
        ("trigger", r"kick off(?: (.*))?|start a (?:new )?run(?: (.*))?|run (.*) now"),
        ("mute", r"(?:silence|snooze)(?: (.*))?"),
    )
)
_READY = r"ready|done|finish(?:ed)?|completed?|land(?:ed)?|updated|refreshed|available|fresh|up to date"
_QUESTIONS = tuple(
    (command, re.compile(rf"\b(?:{pattern})\b"))
    for command, pattern in (
        ("help", r"what can you do|how do (?:i use you|you work)"),
        ("why", r"why|how come|^when (?:did|was)"),
        ("audit", r"who (?:\w+ )?(?:retried|reran|triggered|cleared|marked|changed|touched)"),
        ("eta", rf"eta|how (?:much )?long(?:er)?|^(?:when|what time|is|are|will|has)\b.*\b(?:{_READY})"),
        ("when", r"next (?:\d+ )?runs?|^(?:when|what time)|^what\b.*\bschedule"),
        ("incidents", r"incidents|^(?:what|anything|is anything|which)\b.*\b(?:open|muted)"),
        ("why", r"fail\w*|stuck|wrong|broken?|late|red|hung|hanging|died|crash\w*|errors?|status|explain"),
        ("why", r"(?:not|isnt|didnt|hasnt|wont) (?:run|start)\w*|look (?:at|into)|check|diagnose"),
        ("why", r"^(?:what|whats|who|how|is|are|did|does|has|was|will|should|can|any)"),
    )
)


def without_courtesies(text: str) -> str:
    opening = _OPENING.match(text)
    return _CLOSING.sub("", text[opening.end() if opening else 0 :])


def is_courtesy(text: str) -> bool:
    return not any(re.search(r"\w", word.name) for word in words_of(without_courtesies(text)))


def has_thanks(text: str) -> bool:
    return any(word.lower in THANKS and word.is_ordinary for word in words_of(text))


def is_remark(text: str) -> bool:
    """After thanks, "will check" asks for nothing, but "it failed again" does."""
    return not re.search(r"(?i)\b(?:why|when|what|how|still|again)\b", text)


def order_in(text: str, commands: Collection[str]) -> tuple[str, str] | None:
    """The command that "rerun it" or "mark load as done" stands for, and what it is to act on."""
    for command, pattern in _ORDERS:
        if command in commands and (found := pattern.fullmatch(" ".join(text.split()).rstrip(".!?"))):
            return command, "".join(filter(None, found.groups()))
    return None


def question_in(text: str, commands: Collection[str]) -> str | None:
    # An id is blanked, so that `data-ready` or `why_not` is no cue.
    wording = " ".join("x" if word.is_id or "-" in word.name else word.lower for word in words_of(text))
    asked = (command for command, cue in _QUESTIONS if command in commands and cue.search(wording))
    return next(asked, "why" if text.endswith("?") else None)


def question_behind(command: str, rest: str, commands: Collection[str]) -> str | None:
    """What "when will it be ready", "check why it failed" or "retry did not help, why?" really asks."""
    typed = words_of(rest)
    if len(typed) < 2 or command in ("pause", "mute"):
        return None
    if command == "when":
        return question_in(f"when {rest}", commands)
    if command == "help" or (command == "check" and re.match(r"(?i)(why|if|whether|on|what|when)\b", rest)):
        return question_in(rest, commands) or ("why" if command == "check" else None)
    return "why" if any(word.lower == "why" and word.is_ordinary for word in typed) else None
