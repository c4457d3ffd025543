"""What makes two findings the same trouble. Keys are hashes, so that no log text is stored in them."""

import hashlib
import re
from dataclasses import dataclass

from bot.airflow.model import BrokenFile
from bot.diagnosis.findings import Finding
from bot.incidents.alert import key_of

_NEVER_ACROSS_DAGS = ("unknown", "code-error")
# With these, another host or name is another fault, even in the same task.
_DEFINED_BY_THEIR_THING = ("network", "auth-failure", "rate-limit", "missing-config", "missing-dependency")
_VOLATILE = re.compile(r"0x[0-9a-f]+|\d+")
_FRAME = re.compile(r'File "([^"]+)", line (\d+)')
_ERROR_LINE = re.compile(r"^[\w.]*(?:Error|Exception|Timeout|Exit)\b.*", re.MULTILINE)


@dataclass(frozen=True)
class GroupKeys:
    own: str  # the same fault in the same place
    run: str | None  # the same fault in another task of the run
    shared: str | None  # the same named thing, in any DAG
    kind: str  # merely the same sort of error
    may_follow_an_outage: bool  # a shape that an outage takes without naming its host


def group_keys_of(finding: Finding, shared_thing: str | None = None) -> GroupKeys:
    """What waits behind a failure is kin to that failure, so it is the root that counts."""
    root = finding.root or finding
    subject, thing = root.subject, root.thing
    kind = (root.cause, root.exception_type)
    defining = _VOLATILE.sub("", thing.name) if thing and root.cause in _DEFINED_BY_THEIR_THING else ""
    is_common = subject.kind in ("pool", "component", "deployment", "file")
    place = (subject.kind, subject.name) if is_common else (subject.dag_id, subject.task_id)
    shared = key_of(thing.kind, thing.name.lower()) if thing else shared_thing
    return GroupKeys(
        own=digest(*place, *kind, defining),
        run=digest(subject.dag_id, subject.run_id, *kind, defining) if subject.run_id else None,
        shared=digest(shared) if shared and root.cause not in _NEVER_ACROSS_DAGS else None,
        kind=digest(*kind),
        may_follow_an_outage=root.cause in ("network", "task-timeout")
        and (thing is None or thing.kind == "connection"),
    )


def error_in(broken: BrokenFile) -> str:
    """The error of a broken file, without the numbers that change from one parse to the next."""
    lines = _ERROR_LINE.findall(broken.trace) or broken.trace.strip().splitlines() or [""]
    return _VOLATILE.sub("", lines[-1])


def shared_origin_of(broken: BrokenFile) -> str | None:
    """The line outside the file that raised, or else the error, unless it is a slip in the file itself."""
    frames, error = _FRAME.findall(broken.trace), error_in(broken)
    if frames and not frames[-1][0].endswith(broken.file):
        return key_of(*frames[-1], error)
    return error if error and not error.startswith(("Syntax", "Indentation", "Tab")) else None


def digest(*parts: object) -> str:
    return hashlib.sha256(key_of(*parts).encode(errors="replace")).hexdigest()[:24]
