"""Which command a sentence asks for. Only an order is ever read as a fix or a mute; a question never is."""

import re
from collections.abc import Collection, Mapping
from typing import Literal, Protocol

from rapidfuzz import process
from rapidfuzz.distance import OSA

from bot.core.errors import UserError
from bot.parsing.sentences import words_of
from bot.parsing.vocabulary import COURTESIES, THANKS
from bot.parsing.words import LONGEST_COMMAND, spellings, straightened, with_schemes

# What follows the DAG or pool in a command.
Takes = Literal["nothing", "run", "run-and-task", "dates", "reason", "slots", "count"]

_COURTESY = "|".join(sorted(COURTESIES))
_OPENING = re.compile(
    rf"(?:(?:thank you|{_COURTESY}|so|and|but|also|now|just|go ahead and|let'?s"
    r"|(?:can|could|would|will) (?:you|u|we)|<[@!][^>]*>|:[\w+-]+:)(?:[\s,!.:]+(?:-+\s+)?|$))*",
    re.I,
)
_CLOSING = re.compile(r"(?<![\s,])[\s,]+(?:please|pls|plz|thanks|thank you|thx|for me)[\s.!?]*$", re.I)
# After thanks, "will check" asks for nothing, but "it failed again" does.
_STILL_ASKING = re.compile(r"\b(?:why|when|what|how|still|again)\b", re.I)
_READY = r"ready|done|finish(?:ed)?|completed?|land(?:ed)?|updated|refreshed|available|fresh|up to date"
_QUESTIONS = tuple(
    (command, re.compile(rf"\b(?:{pattern})\b"))
    for command, pattern in (
        ("help", r"what can you do|how do (?:i use you|you work)"),
        ("history", r"(?:seen|happened|failed)\b.*\bbefore|how often"),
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


class Syntax(Protocol):
    """How a command may be written."""

    @property
    def takes(self) -> Takes: ...

    @property
    def phrases(self) -> str | None: ...


def intent_of(typed: str, commands: Mapping[str, Syntax]) -> tuple[str, str]:
    """The name of a command, or "thanks", and the words that say what it is about."""
    if len(typed) > LONGEST_COMMAND:
        raise UserError(f"That is longer than the {LONGEST_COMMAND:,} characters that a command may have.")
    whole = with_schemes(straightened(typed))
    text = _without_courtesies(whole)
    has_thanks = any(word.lower in THANKS and word.is_ordinary for word in words_of(whole))
    if is_courtesy(whole):
        return "thanks" if has_thanks or whole.lower().startswith((":", "ok")) else "help", ""
    first, *others = text.split(maxsplit=1)
    name, rest = (spellings(first) or ["help"])[-1].lower().lstrip("-").replace("_", "-"), "".join(others)
    ordered = _order_in(text, commands)
    if name in commands and not (ordered and ordered[0].startswith(f"{name}-")):
        return _question_behind(name, rest, commands) or name, rest
    if ordered:
        return ordered
    is_english = any(word.is_ordinary for word in words_of(first))
    near = process.extractOne(name, list(commands), scorer=OSA.distance, score_cutoff=1 + len(name) // 6)
    if near and not is_english:
        raise UserError(f"I have no command {first}. Did you mean {near[0]}?")
    is_thankful = has_thanks and "?" not in whole
    if (asked := _question_in(text, commands)) and (not is_thankful or _STILL_ASKING.search(text)):
        return asked, text
    if is_thankful:
        return "thanks", ""
    if not rest or any("://" in word.name for word in words_of(text)):
        return "why", text
    if is_english:
        raise UserError("I found no question or order in that, so I did nothing. Try help for examples.")
    raise UserError(f"I have no command {first}. Try help for the list.")


def is_courtesy(text: str) -> bool:
    """Whether it holds nothing but greetings, thanks, mentions and emoji."""
    return not any(re.search(r"\w", word.name) for word in words_of(_without_courtesies(text)))


def _without_courtesies(text: str) -> str:
    return _CLOSING.sub("", _OPENING.sub("", text, count=1))


def _order_in(text: str, commands: Mapping[str, Syntax]) -> tuple[str, str] | None:
    """The command that "rerun it" or "mark load as done" stands for, and what it is to act on."""
    line = " ".join(text.split()).rstrip(".!?")
    for name, command in sorted(commands.items(), key=lambda pair: -len(pair[0])):  # retry-later before retry
        if command.phrases and (found := re.fullmatch(command.phrases, line, re.I)):
            return name, "".join(filter(None, found.groups()))
    return None


def _question_in(text: str, commands: Collection[str]) -> str | None:
    # An id is blanked, so that `data-ready` or `why_not` is no cue.
    wording = " ".join("x" if word.is_id or "-" in word.name else word.lower for word in words_of(text))
    asked = (command for command, cue in _QUESTIONS if command in commands and cue.search(wording))
    return next(asked, "why" if text.endswith("?") else None)


def _question_behind(name: str, rest: str, commands: Mapping[str, Syntax]) -> str | None:
    """What "when will it be ready", "check why it failed" or "retry did not help, why?" really asks."""
    typed = words_of(rest)
    if len(typed) < 2 or commands[name].takes == "reason":
        return None
    if name == "when":
        return _question_in(f"when {rest}", commands)
    if name == "help" or (name == "check" and re.match(r"(?i)(why|if|whether|on|what|when)\b", rest)):
        return _question_in(rest, commands) or ("why" if name == "check" else None)
    return "why" if any(word.lower == "why" and word.is_ordinary for word in typed) else None
