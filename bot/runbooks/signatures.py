"""Reads the signatures in a runbook's front matter."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, get_args

from bot.core.errors import UserError
from bot.diagnosis.findings import Confidence, RetryOutlook
from bot.diagnosis.logs import wording
from bot.diagnosis.logs.failure import VALUES
from bot.diagnosis.logs.signature import (
    DEFAULT_RANK,
    PATTERN_FIELDS,
    Advice,
    Case,
    Hides,
    Quoted,
    Signature,
    compiled,
    group_names,
)
from bot.runbooks.frontmatter import Fields, suggestion
from bot.runbooks.model import Runbook, RunbookError

TEAM_RANK = 100  # above every built-in signature

_TEMPLATES = ("summary", "next", "because")
_ADVICE_CHOICES = {"retry": get_args(RetryOutlook), "confidence": get_args(Confidence)}
_ADVICE_FIELDS = (*_TEMPLATES, *_ADVICE_CHOICES, "branch")
_CHOICES = {"hides": get_args(Hides), "quoted": get_args(Quoted)}
_CASE_PATTERNS = ("message", "frame", "log")
_CASE_FIELDS = (*_ADVICE_FIELDS, *_CASE_PATTERNS, "when")
_SIGNATURE_FIELDS = (*_ADVICE_FIELDS, *_CHOICES, *PATTERN_FIELDS, "rank", "when", "capture", "cases")


def read_signatures(front_matter: Fields, runbook: Runbook, *, check: bool) -> list[Signature]:
    """The runbook's `title`, `retry` and `next` stand for a signature that gives none.

    Without `check`, a fault in a case or in `next` shows only when that is used.
    """
    reader = _Reader(runbook)
    default = Advice(retry=runbook.retry, next=_one_line(front_matter, "next"))
    items = front_matter.mappings("signatures", _SIGNATURE_FIELDS)
    signatures = [reader.signature(item, default) for item in items]
    for signature in signatures if check else ():
        _ = signature.cases
    if default.next and check:
        groups = (name for each in (*signatures, *runbook.signatures) for name in each.group_names)
        reader.template(front_matter, "next", [*VALUES, *groups])
    return signatures


def with_teams_next_step(signatures: Iterable[Signature], front_matter: Fields) -> tuple[Signature, ...]:
    """Our signatures with the team's `next`, or with none, so that the team's first step is shown."""
    step = _one_line(front_matter, "next")

    def cases_of(signature: Signature) -> tuple[Case, ...]:
        return tuple(replace(case, advice=replace(case.advice, next=step)) for case in signature.cases)

    return tuple(
        replace(each, advice=replace(each.advice, next=step), read_cases=partial(cases_of, each))
        for each in signatures
    )


def _one_line(fields: Fields, name: str) -> str:
    return " ".join(fields.text(name).split()) if name in fields.names else ""


class _Reader:
    def __init__(self, runbook: Runbook) -> None:
        self._runbook = runbook
        self._is_ours = runbook.origin == "built-in"

    def signature(self, fields: Fields, default: Advice) -> Signature:
        given: dict[str, Any] = {
            # A team writes a pattern with the error in view, and expects it to match as it stands.
            "quoted": "ignore" if self._is_ours else "match",
            **{name: fields.choice(name, _CHOICES[name]) for name in fields.names if name in _CHOICES},
        }
        patterns = {name: self._pattern(fields, name) for name in fields.names if name in PATTERN_FIELDS}
        if ("event" in patterns) == any(name in patterns for name in ("exception", "message", "frame")):
            message = "a signature needs either `event`, or some of `exception`, `message` and `frame`"
            raise RunbookError(fields.line, message)
        capture = tuple(self._patterns(fields, "capture")) if "capture" in fields.names else ()
        capturing = [patterns.get(name, "") for name in ("event", *_CASE_PATTERNS)]
        names = [*VALUES, *group_names(" ".join([*capturing, *capture]))]
        # A signature's own `when` is tested before `log` and `capture` have supplied their values.
        early = [
            *VALUES,
            *group_names(" ".join(patterns.get(name, "") for name in ("event", "message", "frame"))),
        ]
        summary = _one_line(fields, "summary")
        # Braces that name no value at all are text, as in "the {ledger} file is locked".
        is_text = not self._is_ours and set(wording.names_in(summary)).isdisjoint(names)
        advice = self._advice(fields, default, names, skip="summary" if is_text else "")
        given.update(patterns)
        rank = DEFAULT_RANK if self._is_ours else TEAM_RANK
        return Signature(
            cause=self._runbook.cause,
            title=summary if is_text and summary else self._runbook.title,
            built_in=self._is_ours,
            advice=advice,
            read_cases=lambda: tuple(
                self._case(item, advice, names) for item in fields.mappings("cases", _CASE_FIELDS)
            ),
            rank=fields.number("rank", 999) if "rank" in fields.names else rank,
            when=self._when(fields, early),
            capture=capture,
            **given,
        )

    def template(self, fields: Fields, name: str, names: Sequence[str]) -> str:
        text = _one_line(fields, name)
        try:
            for value in wording.names_in(text):
                if value not in names:
                    hint = suggestion(value, names)
                    raise ValueError(f"`{value}` is neither a value nor a named group; {hint}")
            if not self._is_ours:
                wording.check(text)
        except ValueError as error:
            raise RunbookError(fields.line_of(name), f"`{name}`: {error}") from error
        return text

    def _case(self, fields: Fields, default: Advice, names: Sequence[str]) -> Case:
        patterns = {name: self._pattern(fields, name) for name in fields.names if name in _CASE_PATTERNS}
        if not patterns and "when" not in fields.names:
            raise RunbookError(fields.line, "a case needs some of `when`, `message`, `frame` and `log`")
        names = [*names, *group_names(" ".join(patterns.values()))]
        return Case(advice=self._advice(fields, default, names), when=self._when(fields, names), **patterns)

    def _advice(self, fields: Fields, default: Advice, names: Sequence[str], skip: str = "") -> Advice:
        # The reason for one outlook does not explain another.
        given: dict[str, Any] = {"because": ""} if "retry" in fields.names else {}
        for name in fields.names:
            if name in _TEMPLATES and name != skip:
                given[name] = self.template(fields, name, names)
            elif name in _ADVICE_CHOICES:
                given[name] = fields.choice(name, _ADVICE_CHOICES[name])
            elif name == "branch":
                given[name] = fields.text(name)
        return replace(default, **given)

    def _when(self, fields: Fields, names: Sequence[str]) -> dict[str, str]:
        return {
            name: "|".join(self._patterns(conditions, name, may_match_empty=True))
            for conditions in fields.mappings("when", names)
            for name in conditions.names
        }

    def _pattern(self, fields: Fields, name: str) -> str:
        """Joins a list of patterns into one. A team's may set flags, which must not reach the next."""
        patterns = self._patterns(fields, name)
        return "|".join(patterns if self._is_ours else (f"(?:{pattern})" for pattern in patterns))

    def _patterns(self, fields: Fields, name: str, *, may_match_empty: bool = False) -> list[str]:
        """Ours are checked by the tests instead, which keeps start-up quick."""
        patterns = fields.texts(name) or [(fields.line_of(name), "")]
        for line, pattern in () if self._is_ours else patterns:
            try:
                matches_empty = compiled(pattern).search(b"")
            except UserError as error:
                raise RunbookError(line, f"`{name}`: {error}") from error
            if matches_empty and not may_match_empty:
                raise RunbookError(line, f"`{name}` matches empty text, and so would match every log")
        return [pattern for _, pattern in patterns]
