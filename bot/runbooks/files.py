"""Turns one Markdown file into a runbook, or into a team's note."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from bot.core.masking import strip_controls
from bot.core.severity import Severity
from bot.diagnosis.causes import Effect, Grouping, Trait
from bot.diagnosis.findings import RetryOutlook
from bot.runbooks.frontmatter import Fields, split, suggestion
from bot.runbooks.model import HEADINGS, Link, Note, Passage, Runbook, RunbookError
from bot.runbooks.signatures import read_signatures, with_teams_next_step
from bot.settings.fix_ids import FixId

MAX_FILE_BYTES = 100_000

_CAUSE_FIELDS = ("rank", "stall_alert", "grouping", "effect", "plainly", "traits")
_RUNBOOK_FIELDS = ("title", "severity", "retry", "fixes", "next", "signatures", *_CAUSE_FIELDS)
_NOTE_FIELDS = ("dags", "causes", "links")
_PARTS = {heading.lower(): part for part, heading in HEADINGS.items()}
_HEADING = re.compile(r"(#{1,6})[ \t]*(.*)")


def read_file(
    path: Path, built_in: Mapping[str, Runbook] | None = None, *, check: bool = True
) -> Runbook | Note:
    """Reads one of our files, or, given our runbooks, one of a team's. Raises RunbookError."""
    allowed = (*_RUNBOOK_FIELDS, *_NOTE_FIELDS)
    fields, body, body_line = split(_text_of(path), allowed, is_ours=built_in is None)
    passage = Passage(path, body_line, body)
    if "dags" in fields.names or "causes" in fields.names:
        return _note(fields, passage)
    cause = cause_id(path.stem)
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,63}", cause):
        raise RunbookError(1, "name the file after its cause in letters, digits and hyphens: vendor-down.md")
    if "links" in fields.names:
        raise RunbookError(
            fields.line_of("links"), "`links` belong in a note: a file with `dags` or `causes`"
        )
    base = (built_in or {}).get(cause)
    parts = _parts(passage)
    if base is None:
        _require_whole(fields, parts, cause, built_in or {})
        runbook = Runbook(cause, "", origin="built-in" if built_in is None else "team")
    else:
        runbook = replace(base, origin="overridden")
    runbook = replace(runbook, parts={**runbook.parts, **parts}, **_overrides(fields))
    has_own_step = "todo" in parts or "next" in fields.names
    ours = with_teams_next_step(runbook.signatures, fields) if has_own_step else runbook.signatures
    return replace(runbook, signatures=(*read_signatures(fields, runbook, check=check), *ours))


def cause_id(name: str) -> str:
    return re.sub(r"[\s_]+", "-", name.strip().lower())


def _text_of(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise RunbookError(1, f"the file is larger than {MAX_FILE_BYTES // 1000} kB")
        return strip_controls(path.read_text(encoding="utf-8-sig")).replace("\xa0", " ")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise RunbookError(line, "the file is not UTF-8; save it as UTF-8") from error
    except OSError as error:
        raise RunbookError(1, f"cannot be read: {error.strerror}") from error


def _require_whole(
    fields: Fields, parts: Mapping[str, Passage], cause: str, known: Mapping[str, Runbook]
) -> None:
    missing = ["a `title`"] * ("title" not in fields.names)
    missing += [f"`## {heading}`" for part, heading in HEADINGS.items() if part not in parts]
    if missing:
        hint = suggestion(cause, known)
        other = f" To override a built-in one, {hint}" if hint.endswith("?") else ""
        raise RunbookError(1, f"a new cause needs {', '.join(missing)}.{other}")


def _overrides(fields: Fields) -> dict[str, Any]:
    readers: dict[str, Callable[[], object]] = {
        "title": lambda: " ".join(fields.text("title").split()),
        "severity": lambda: fields.choice("severity", get_args(Severity)),
        "retry": lambda: fields.choice("retry", get_args(RetryOutlook)),
        "fixes": lambda: fields.words("fixes", get_args(FixId)),
        "rank": lambda: fields.number("rank", 100),
        "stall_alert": lambda: (
            fields.choice("stall_alert", ("yes", "no", "true", "false")) in ("yes", "true")
        ),
        "grouping": lambda: fields.choice("grouping", get_args(Grouping)),
        "effect": lambda: fields.choice("effect", get_args(Effect)),
        "plainly": lambda: " ".join(fields.text("plainly").split()).removesuffix("."),
        "traits": lambda: fields.words("traits", get_args(Trait)),
    }
    return {name: read() for name, read in readers.items() if name in fields.names}


def _parts(body: Passage) -> dict[str, Passage]:
    lines = body.source.split("\n")
    starts: dict[str, int] = {}
    fenced = False
    for index, line in enumerate(lines):
        fenced ^= line.lstrip().startswith("```")
        heading = None if fenced else _HEADING.match(line.strip())
        name = heading[2].strip(" #:*").lower() if heading else ""
        if name in _PARTS:
            if _PARTS[name] in starts:
                raise RunbookError(body.line + index, "this part is given twice")
            starts[_PARTS[name]] = index
        elif heading and heading[1] == "##":
            message = f"`{name}` is not a part of a runbook; {suggestion(name, _PARTS)}"
            raise RunbookError(body.line + index, message)
        elif line.strip() and not starts and not heading:
            raise RunbookError(body.line + index, "put this text under a heading such as `## What to do`")
    parts = {}
    for (part, start), end in zip(starts.items(), [*starts.values(), len(lines)][1:], strict=True):
        parts[part] = Passage(body.file, body.line + start + 1, "\n".join(lines[start + 1 : end]))
        if not parts[part].source.strip():
            raise RunbookError(body.line + start, "this part is empty")
    return parts


def _note(fields: Fields, text: Passage) -> Note:
    for name in fields.names:
        if name not in _NOTE_FIELDS:
            message = f"a file with `dags` or `causes` is a note, which cannot set `{name}`"
            raise RunbookError(fields.line_of(name), message)
    links = []
    for group in fields.mappings("links", None):
        for label in group.names:
            if not re.fullmatch(r"(?i)https?://[^\s<>|]+", group.text(label)):
                raise RunbookError(group.line_of(label), "write a link as `Label: https://…`")
            links.append(Link(label, group.text(label)))
    return Note(fields.words("dags"), tuple(map(cause_id, fields.words("causes"))), tuple(links), text)
