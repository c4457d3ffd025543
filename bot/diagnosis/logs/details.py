"""The particulars that a log gives beside its cause."""

import re
from collections.abc import Sequence

from bot.diagnosis.logs.lines import Line
from bot.diagnosis.logs.signature import compiled, groups_of, search
from bot.diagnosis.logs.verdict import AwaitedRun

_MAX_ITEMS = 50
_FAILED_ITEM = (
    r"(?:error|failure) in (?:model|test|unit_test|seed|snapshot|source) ([\w.]+)"  # dbt's summary
    r"|\d+ of \d+ (?:FAIL \d+|ERROR STALE freshness of) ([\w.]+)"
    r"|^(?:\[[\d:]+\])?\s*(\S.{0,100}?) \[FAILED\]"  # Soda
    r"|^\s*column: (\w+)\s+check: (\w+)"  # the SQL check operators
    r"|^\s*check: (\w+),?\s+check values"
)
_REMOTE_URL = (
    r"(?:view run status, spark ui, and logs at|tracking url:|(?:run|job)[_ ](?:page[_ ])?url\W{1,4}"
    r"|monitor (?:the|this) (?:job|run)[^\n]{0,40}? at|monitoring console, please navigate to"
    r"|logs are available at"
    r"""|driver output can be found at:?|console:|\bhref\W{1,4})\s*(https?://[^\s'"<>|]+)"""
    r"""|(https://(?:console\.cloud\.google\.com/(?:dataflow|dataproc)|[\w.-]*(?:getdbt|dbt)\.com/\S*runs/)[^\s'"<>|]+)"""
)
_POKING = re.compile(
    r"Poking for (?:tasks? (?P<tasks>\[[^\]]*\]|\S+) in dag|task_group '[^']*' in dag|DAG) "
    r"'?(?P<dag>[\w.-]+)'? on (?P<dates>.*)"
)
_POLICY_FAILS = re.compile(r"""\baction"?[:=] ?["']?fail\b""")
_POLICY_REASON = re.compile(r"""\breason"?[:=] ?(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(.*?)(?= \w+=|$))""")
_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?")
_IDENTITY = (
    r"dag_id=(?P<dag>[\w.-]+)/run_id=(?P<run>[\w.:+~-]+)/task_id=(?P<task>[\w.-]+)",
    r"dag_id=(?P<dag>[\w.-]+), task_id=(?P<task>[\w.-]+)(?:, run_id=(?P<run>[\w.:+~-]+))?",
    r"<TaskInstance: (?P<dag>[\w-]+)\.(?P<task>[\w.-]+) (?:(?P<run>[a-z][\w.:+~-]+) )?",
)


def failed_items(lines: Sequence[Line]) -> tuple[str, ...]:
    """The dbt models and tests, and the data checks, that the log reports as failed."""
    text = "\n".join(line.text for line in lines).encode()
    names = (b" ".join(filter(None, found.groups())) for found in compiled(_FAILED_ITEM).finditer(text))
    return tuple(dict.fromkeys(name.decode(errors="ignore").rstrip(".") for name in names))[:_MAX_ITEMS]


def remote_url(log: bytes) -> str | None:
    """Where the job that the task started keeps its own log."""
    urls = [found[1] or found[2] for found in compiled(_REMOTE_URL).finditer(log)]
    return urls[-1].decode(errors="ignore").rstrip(".,:)") if urls else None


def awaited_run(lines: Sequence[Line]) -> AwaitedRun | None:
    found = next(filter(None, (_POKING.match(line.text) for line in reversed(lines))), None)
    if not found:
        return None
    tasks = re.findall(r"[\w.-]+", found["tasks"] or "")
    return AwaitedRun(found["dag"], tuple(tasks), tuple(_DATE.findall(found["dates"])))


def identity(log: bytes) -> tuple[str | None, str | None, str | None]:
    """The DAG, the task and the run that the log belongs to, as far as it says."""
    found = next(filter(None, (search(pattern, log) for pattern in _IDENTITY)), None)
    names = groups_of(found)
    return names.get("dag"), names.get("task"), names.get("run")


def retry_policy_reason(raw: bytes) -> str | None:
    """Why a retry policy failed the task for good. Airflow logs the decision only when it has a reason."""
    start = raw.rfind(b"Retry policy decision")
    line = raw[raw.rfind(b"\n", 0, start) + 1 :].split(b"\n", 1)[0].decode() if start >= 0 else ""
    reason = _POLICY_REASON.search(line) if _POLICY_FAILS.search(line) else None
    return reason and reason[reason.lastindex or 0].replace('\\"', '"').strip()[:200]
