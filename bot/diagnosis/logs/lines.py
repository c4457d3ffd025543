"""Takes the prefixes and trailers of every text layout off a log's lines."""

import re
from dataclasses import dataclass, replace

_TIME = r"\d{4}-\d\d-\d\d[T ,_]{1,2}\d\d:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?(?:Z|[+-]\d\d(?::?\d\d)?|UTC|GMT)\b)?"
_STAMP = r"\[\d{1,4}[-/.]\d\d[-/.]\d\d[^\]\n]{5,40}\]"
_LEVEL = r"(?P<level>DEBUG|INFO|WARN(?:ING)?|ERROR|CRITICAL|FATAL|EXCEPTION)"

# What a viewer puts before a line: Docker Compose's service, kubectl's pod, a UI's line number or arrow.
_VIEWER = re.compile(r"[\w.-]{1,60}[-_]\w+ +\| ?|\[pod/\S+\] |\d{1,6}\s*(?=\[\d{4}-)| ?[▼▶▲⯆⯈]\s*|> (?=\[)")
_PREFIXES = tuple(
    re.compile(pattern)
    for pattern in (
        rf"\s*(?:{_STAMP}\s*|{_TIME}\s+)?(?:\{{+(?P<source>[^{{}}\s]*)\}}+\s*)?{_LEVEL} -(?: |$)",
        rf"\s*\[{_TIME}: {_LEVEL}/(?P<source>[\w-]+)\] ?",  # Celery
        rf"(?:{_STAMP}|{_TIME}) \[(?i:{_LEVEL}) *\] ",  # structlog on a console
    )
)
_BARE_TIME = re.compile(rf"(?:{_STAMP}|{_TIME})(?:[ \t]|$)")
_SUBTASK = re.compile(r"(?:Job \d+: )?Subtask \S+ ")
_CONTAINER = re.compile(r"\[(?:base|[a-z][a-z0-9]*(?:-[a-z0-9]+)+|main|init)\](?: |$)")
_TRAILER = re.compile(r'(?:: chan="(?P<chan>\w+)")?:? source="?(?P<source>[\w.]+)"?(?: loc=\S+)?$|@-@\{.*')
# Airflow 3 appends the task's identity to each record, in any order.
_CONTEXT = re.compile(r"(?: (?:dag_id|task_id|run_id|try_number|map_index|ti_id)=\S+){3,6}$")
_RELAY_SOURCE = re.compile(
    r"(?:logging_mixin|subprocess|bash(?:_operator)?|spark_s\w+|docker|ssh|beam|hive|dbt_hook|task_log_fetcher)\.py"
    r"|(?:task\.)?std(?:out|err)$|.*\.(?:Subprocess|SparkSubmit|SSH)Hook$"
)
_PREAMBLE = re.compile(
    r"\*\*\* |(?:::group::)?Log message source details|Could not read served logs|Log file does not exist"
    r"|Error fetching the logs|No (?:task )?logs (?:found|available)|Reading (?:remote log|from k8s pod)"
)
_MAX_NESTING = 4


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    level: str = ""  # of the record that the line opens, if it has one
    source: str = ""
    opens_record: bool = False
    relayed: bool = False  # printed by the task or its child, and not by Airflow itself
    preamble: bool = False  # Airflow's account of where it looked for the log
    raw: str = ""


def parse_lines(text: str) -> list[Line]:
    lines: list[Line] = []
    previous = Line("")
    logged = False
    for raw in text.replace("\xa0", " ").split("\n"):
        line = _parse(raw.rstrip())
        if not logged and _PREAMBLE.match(line.text.lstrip()):
            line = Line(line.text, opens_record=True, preamble=True)
        elif not line.opens_record or (previous.preamble and line.text == "::endgroup::"):
            line = Line(line.text, "", previous.source, False, previous.relayed, previous.preamble)
        logged = logged or bool(line.level)
        if line.text:
            lines.append(replace(line, raw=raw))
        previous = line
    return lines


def _parse(raw: str) -> Line:
    viewer = _VIEWER.match(raw)
    text = raw[viewer.end() :] if viewer else raw
    if not _prefix(text) and (stamp := _BARE_TIME.match(text)):
        line = _unwrapped(Line(text[stamp.end() :], opens_record=True))
    else:
        line = _unwrapped(Line(text))
    trailer = _TRAILER.search(line.text) if " source=" in line.text or "@-@" in line.text else None
    if trailer:
        source = trailer["chan"] or trailer["source"] or line.source
        line = replace(line, text=line.text[: trailer.start()], source=source)
    if " run_id=" in line.text:
        line = replace(line, text=_CONTEXT.sub("", f" {line.text}")[1:])
    container = _CONTAINER.match(line.text)
    if container:
        return replace(line, text=line.text[container.end() :], relayed=True)
    return replace(line, relayed=True) if _RELAY_SOURCE.match(line.source) else line


def _unwrapped(line: Line) -> Line:
    """Airflow wraps its own records when it runs a task as another user, and when it captures stdout."""
    for _ in range(_MAX_NESTING):
        if subtask := _SUBTASK.match(line.text):
            line = Line(line.text[subtask.end() :])
        prefix = _prefix(line.text)
        if not prefix:
            break
        source = prefix.groupdict().get("source") or ""
        if line.level and not (source and re.match(r"logging_mixin|ForkPool|MainProcess", line.source)):
            break
        line = Line(line.text[prefix.end() :], prefix["level"].upper(), source, opens_record=True)
    return line


def _prefix(text: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.match(text) for pattern in _PREFIXES)), None)
